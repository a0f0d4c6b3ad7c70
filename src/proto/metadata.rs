//! The headers and trailers that are Tallykeep's own.

/// A header with which a caller asks for something. It has one value.
pub struct CallOption {
    pub name: &'static str,
    pub value: &'static str,
}

/// Items leave out the custom pieces that their definitions give them.
pub const OMIT_STATIC_DATA: CallOption = CallOption { name: "tallykeep-static-data", value: "omit" };

/// A watch sends its first heartbeat as soon as it has caught up.
pub const HEARTBEAT_AT_ONCE: CallOption = CallOption { name: "tallykeep-heartbeat", value: "at-once" };

/// An error's message begins with its reason.
pub const REASON_IN_MESSAGE: CallOption = CallOption { name: "tallykeep-errors", value: "reason-first" };

/// The trailer that has an error's reason.
pub const REASON: &str = "tallykeep-reason";

impl CallOption {
    pub fn add_to<M>(&self, request: &mut tonic::Request<M>) {
        request.metadata_mut().insert(self.name, tonic::metadata::AsciiMetadataValue::from_static(self.value));
    }
}
