//! What a browser sends to the console, for tests of its HTTP. `tests/browser` has those that need a real one.

use http::{HeaderMap, StatusCode};

use super::send;

/// The setting that turns it on.
pub const CONSOLE: (&str, &str) = ("console", "true");
const FORM: (&str, &str) = ("content-type", "application/x-www-form-urlencoded");

pub struct WebPage {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub html: String,
}

fn unescaped(html: &str) -> String {
    html.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&")
}

impl WebPage {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// What follows each `start`, up to `end`.
    fn between<'a>(&'a self, start: &'a str, end: &'a str) -> impl Iterator<Item = &'a str> {
        self.html.split(start).skip(1).map(move |rest| rest.split_once(end).unwrap().0)
    }

    /// What a person reads in its main part.
    pub fn text(&self) -> String {
        let main = self.between("<main", "</main>").next().unwrap_or_else(|| panic!("no page: {}", self.html));
        let inline =
            ["<bdi>", "</bdi>", "<strong>", "</strong>"].iter().fold(main.to_owned(), |it, tag| it.replace(tag, ""));
        let stretches = inline.split('<').map(|stretch| stretch.split_once('>').unwrap_or_default().1.trim());
        unescaped(&Vec::from_iter(stretches.filter(|text| !text.is_empty())).join(" | "))
    }

    pub fn links(&self) -> Vec<String> {
        self.between(" href=\"", "\"").map(unescaped).collect()
    }

    /// The first whose address holds `part`.
    pub fn link(&self, part: &str) -> Option<String> {
        self.links().into_iter().find(|link| link.contains(part))
    }

    pub fn value_of(&self, input: &str) -> String {
        let start = format!("name=\"{input}\" value=\"");
        unescaped(self.between(&start, "\"").next().unwrap_or_else(|| panic!("no {input} in: {}", self.text())))
    }
}

#[derive(Clone)]
pub struct Browser {
    address: String,
    cookie: String,
}

impl Browser {
    pub fn at(address: &str) -> Self {
        Self { address: address.to_owned(), cookie: String::new() }
    }

    pub async fn signed_in(address: &str, key: &str) -> Self {
        let reply = Self::at(address).post("/console/sign-in", &[("key", key)]).await;
        assert_eq!(reply.status, StatusCode::SEE_OTHER, "{}", reply.text());
        Self { cookie: reply.header("set-cookie").split(';').next().unwrap().to_owned(), ..Self::at(address) }
    }

    /// With the same session.
    pub fn moved_to(&self, address: &str) -> Self {
        Self { address: address.to_owned(), ..self.clone() }
    }

    pub fn secret(&self) -> &str {
        self.cookie.split_once('=').unwrap().1
    }

    pub async fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], form: &[(&str, &str)]) -> WebPage {
        let headers = [headers, &[FORM, ("cookie", &self.cookie)]].concat();
        let answer = send(&self.address, method, path, &headers, serde_urlencoded::to_string(form).unwrap()).await;
        let (status, headers) = (answer.status, answer.headers.clone());
        WebPage { status, headers, html: String::from_utf8(answer.bytes().await.into()).unwrap() }
    }

    pub async fn get(&self, path: &str) -> WebPage {
        self.send("GET", path, &[], &[]).await
    }

    /// Follows a redirect.
    pub async fn visit(&self, path: &str) -> WebPage {
        let page = self.get(path).await;
        if page.status == StatusCode::SEE_OTHER { self.get(page.header("location")).await } else { page }
    }

    /// A page that must be there.
    pub async fn open(&self, path: &str) -> WebPage {
        let page = self.visit(path).await;
        assert!(!page.html.contains("Personal key"), "{path} asks to sign in");
        assert_eq!(page.status, StatusCode::OK, "{path}: {}", page.html);
        page
    }

    pub async fn post(&self, path: &str, form: &[(&str, &str)]) -> WebPage {
        self.send("POST", path, &[("origin", "http://localhost")], form).await
    }

    pub async fn is_signed_in(&self) -> bool {
        let page = self.get("/console/catalog").await;
        assert!(page.status == StatusCode::OK || page.header("location").starts_with("/console/sign-in"));
        page.status == StatusCode::OK
    }
}
