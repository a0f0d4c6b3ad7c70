//! Protobuf with small buffers. tonic's own take 8 KiB each way for every call and stream. With them,
//! `tallykeep bench watch` measures 13 KiB of memory for a stream, against 7 KiB with these.

use std::marker::PhantomData;

use prost::Message;
use tonic::codec::BufferSettings;
use tonic_prost::{ProstDecoder, ProstEncoder};

/// A buffer starts at the first size and grows as needed. A stream sends once it has the second.
fn buffers() -> BufferSettings {
    BufferSettings::new(256, 32 * 1024)
}

#[derive(Default)]
pub struct Codec<E, D>(PhantomData<(E, D)>);

impl<E: Message + 'static, D: Message + Default + 'static> tonic::codec::Codec for Codec<E, D> {
    type Encode = E;
    type Decode = D;
    type Encoder = ProstEncoder<E>;
    type Decoder = ProstDecoder<D>;

    fn encoder(&mut self) -> Self::Encoder {
        ProstEncoder::new(buffers())
    }

    fn decoder(&mut self) -> Self::Decoder {
        ProstDecoder::new(buffers())
    }
}
