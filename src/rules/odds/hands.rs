//! Draws without repeats. Entries of equal weight are alike, so only how many of each **class** were drawn is followed.

use std::collections::BTreeMap;

use super::{Intricate, Steps, either};

/// The classes of the entries drawn so far, sorted.
pub type Hand = Vec<usize>;

/// What the entries of a class have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum ClassKey {
    Weight(i64),
    /// It is the entry with this index, and like no other.
    Alone(usize),
    /// Their weights may differ, so they are never in a hand.
    Repeatable,
}

#[derive(Default)]
pub struct Class {
    pub entries: usize,
    pub total_weight: i64,
}

pub struct Classes {
    pub all: Vec<Class>,
    /// For each entry, its place in `all`.
    pub of_entry: Vec<usize>,
}

fn count(hand: &Hand, class: usize) -> usize {
    hand.partition_point(|it| *it <= class) - hand.partition_point(|it| *it < class)
}

pub fn with(hand: &Hand, class: usize) -> Hand {
    let mut larger = hand.clone();
    larger.insert(hand.partition_point(|it| *it < class), class);
    larger
}

impl Classes {
    pub fn new(weights: &[i64], key_of: impl Fn(usize) -> ClassKey) -> Self {
        let (mut classes, mut places) = (Self { all: Vec::new(), of_entry: Vec::new() }, BTreeMap::new());
        for (index, weight) in weights.iter().enumerate() {
            let place = *places.entry(key_of(index)).or_insert_with(|| {
                classes.all.push(Class::default());
                classes.all.len() - 1
            });
            classes.all[place].entries += 1;
            classes.all[place].total_weight += weight;
            classes.of_entry.push(place);
        }
        classes
    }

    /// For each class, the chance that the weights pick from it next.
    pub fn next_chances(&self, hand: &Hand, steps: &mut Steps) -> Result<Vec<f64>, Intricate> {
        steps.take(self.all.len() * (1 + hand.len() / 4))?;
        let left = |(place, class): (usize, &Class)| {
            class.total_weight - class.total_weight / class.entries as i64 * count(hand, place) as i64
        };
        let weights = Vec::from_iter(self.all.iter().enumerate().map(left));
        let total = weights.iter().sum::<i64>() as f64;
        Ok(weights.into_iter().map(|weight| weight as f64 / total).collect())
    }
}

/// Every hand that so many draws can give, with its chance.
pub struct Hands {
    classes: Classes,
    draws: usize,
    chances: BTreeMap<Hand, f64>,
}

impl Hands {
    pub fn deal(weights: &[i64], draws: usize, steps: &mut Steps) -> Result<Self, Intricate> {
        // Where every entry is drawn, the weights decide only the order.
        let takes_all = draws == weights.len();
        let weights = Vec::from_iter(weights.iter().map(|weight| if takes_all { 1 } else { *weight }));
        let classes = Classes::new(&weights, |index| ClassKey::Weight(weights[index]));
        let mut chances = BTreeMap::from([(Hand::new(), 1.0)]);
        for _ in 0..draws {
            for (hand, chance) in std::mem::take(&mut chances) {
                for (class, next) in classes.next_chances(&hand, steps)?.into_iter().enumerate() {
                    if next > 0.0 {
                        *chances.entry(with(&hand, class)).or_default() += chance * next;
                    }
                }
            }
        }
        Ok(Self { classes, draws, chances })
    }

    /// For each entry, the chance that it is drawn.
    pub fn chances_of_entries(&self) -> Vec<f64> {
        let mut drawn = vec![0.0; self.classes.all.len()];
        for (hand, chance) in &self.chances {
            hand.iter().for_each(|class| drawn[*class] += chance);
        }
        self.classes.of_entry.iter().map(|class| drawn[*class] / self.classes.all[*class].entries as f64).collect()
    }

    /// The chance that some entry drawn gives a thing. `givers` has, by index, the chance of each entry that may.
    pub fn chance_of_any(&self, givers: &BTreeMap<usize, f64>, steps: &mut Steps) -> Result<f64, Intricate> {
        let mut by_class = BTreeMap::<usize, Vec<f64>>::new();
        for (index, chance) in givers {
            by_class.entry(self.classes.of_entry[*index]).or_default().push(*chance);
        }
        steps.take(givers.len() * self.draws + self.chances.len() * by_class.len())?;
        let by_count =
            BTreeMap::from_iter(by_class.iter().map(|(class, givers)| (*class, self.by_count(*class, givers))));
        let of_hand =
            |hand: &Hand| by_count.iter().map(|(class, chances)| chances[count(hand, *class)]).fold(0.0, either);
        Ok(self.chances.iter().map(|(hand, chance)| chance * of_hand(hand)).sum())
    }

    /// The same within one class, for each number of its entries that a hand may have.
    fn by_count(&self, class: usize, givers: &[f64]) -> Vec<f64> {
        let mut chances = vec![0.0; self.draws + 1];
        // The givers join the class's other entries one by one. Of `among` entries, `drawn` are as likely as any others.
        for (among, giver) in (self.classes.all[class].entries - givers.len() + 1..).zip(givers) {
            for drawn in (1..=among.min(self.draws)).rev() {
                let is_drawn = drawn as f64 / among as f64;
                chances[drawn] = is_drawn * either(*giver, chances[drawn - 1]) + (1.0 - is_drawn) * chances[drawn];
            }
        }
        chances
    }
}
