//! The OpenAPI description of the HTTP/JSON interface, made from the protos and their comments.
//!
//! It is OpenAPI 3.0, which more generators read than 3.1.

use std::collections::HashMap;

use prost_reflect::{
    DescriptorError, DescriptorPool, EnumDescriptor, FieldDescriptor, FileDescriptor, Kind, MessageDescriptor,
    MethodDescriptor,
};
use serde_json::{Map, Value, json};

use super::DESCRIPTORS;

const ABOUT: &str = "Action limits, items and currency for game servers. A refusal is a reply with the status 200 and \
    `allowed` false. Give every write a `requestId`, and send it again with the same one after the status 429, 500, 503 \
    or 504, or a broken connection. Later releases add properties and enum values.";

pub fn document() -> Result<Value, DescriptorError> {
    let pool = DescriptorPool::decode(DESCRIPTORS)?;
    let comments = Comments::of(&pool);
    let (mut tags, mut paths, mut schemas) = (Vec::new(), Map::new(), Map::new());
    for service in pool.services() {
        let description = comments.at(&service.parent_file(), service.path());
        tags.push(json!({"name": service.name(), "description": description}));
        for method in service.methods() {
            let path = format!("/{}/{}", service.full_name(), method.name());
            paths.insert(path, json!({"post": operation(&method, &comments)}));
        }
    }
    schemas.extend(pool.all_messages().map(|it| (it.name().to_owned(), message_schema(&it, &comments))));
    schemas.extend(pool.all_enums().map(|it| (it.name().to_owned(), enum_schema(&it, &comments))));
    schemas.insert("HttpError".to_owned(), error_schema());
    Ok(json!({
        "openapi": "3.0.3",
        "info": {"title": "Tallykeep", "version": env!("CARGO_PKG_VERSION"), "description": ABOUT},
        // A server with no keys asks for none.
        "security": [{"bearer": []}, {}],
        "tags": tags,
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer", "description": "A key, or a player token."}},
        },
    }))
}

/// The comment above each element of the protos, by the element's file and its path in that file.
struct Comments(HashMap<(String, Vec<i32>), String>);

impl Comments {
    fn of(pool: &DescriptorPool) -> Self {
        let mut comments = HashMap::new();
        for file in pool.file_descriptor_protos() {
            for location in file.source_code_info.iter().flat_map(|info| &info.location) {
                if let Some(comment) = &location.leading_comments {
                    let one_line = Vec::from_iter(comment.split_whitespace()).join(" ");
                    comments.insert((file.name().to_owned(), location.path.clone()), one_line);
                }
            }
        }
        Self(comments)
    }

    fn at(&self, file: &FileDescriptor, path: &[i32]) -> &str {
        self.0.get(&(file.name().to_owned(), path.to_vec())).map_or("", String::as_str)
    }
}

fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

fn operation(method: &MethodDescriptor, comments: &Comments) -> Value {
    let (media_type, reply) = if method.is_server_streaming() {
        ("application/x-ndjson", "A stream with one of these on each line. If it fails, its last line is an HttpError.")
    } else {
        ("application/json", "The reply.")
    };
    json!({
        "operationId": method.name(),
        "tags": [method.parent_service().name()],
        "description": comments.at(&method.parent_file(), method.path()),
        "requestBody": {"required": true, "content": {"application/json": {"schema": reference(method.input().name())}}},
        "responses": {
            "200": {"description": reply, "content": {media_type: {"schema": reference(method.output().name())}}},
            "default": {"description": "An error.", "content": {"application/json": {"schema": reference("HttpError")}}},
        },
    })
}

fn message_schema(message: &MessageDescriptor, comments: &Comments) -> Value {
    let properties = message.fields().map(|field| (field.json_name().to_owned(), field_schema(&field, comments)));
    let mut description = comments.at(&message.parent_file(), message.path()).to_owned();
    for choice in message.oneofs() {
        let names = Vec::from_iter(choice.fields().map(|field| field.json_name().to_owned()));
        description += &format!(" Only one of these is set: {}.", names.join(", "));
    }
    json!({"type": "object", "description": description.trim(), "properties": Map::from_iter(properties)})
}

fn field_schema(field: &FieldDescriptor, comments: &Comments) -> Value {
    let mut schema = value_schema(&field.kind());
    if field.is_list() {
        schema = json!({"type": "array", "items": schema});
    } else if schema.get("$ref").is_some() {
        // A description right beside a reference would be ignored.
        schema = json!({"allOf": [schema]});
    }
    schema["description"] = comments.at(&field.parent_file(), field.path()).into();
    schema
}

fn value_schema(kind: &Kind) -> Value {
    match kind {
        Kind::Message(message) => reference(message.name()),
        Kind::Enum(values) => reference(values.name()),
        Kind::Bool => json!({"type": "boolean"}),
        Kind::String => json!({"type": "string"}),
        Kind::Bytes => json!({"type": "string", "format": "byte"}),
        Kind::Float | Kind::Double => json!({"type": "number"}),
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => json!({"type": "integer", "format": "int32"}),
        Kind::Uint32 | Kind::Fixed32 => json!({"type": "integer", "format": "int64"}),
        // JSON has these in quotes, since many of its readers would round them.
        Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 => json!({"type": "string", "format": "int64"}),
        Kind::Uint64 | Kind::Fixed64 => json!({"type": "string", "format": "uint64"}),
    }
}

fn enum_schema(values: &EnumDescriptor, comments: &Comments) -> Value {
    let file = values.parent_file();
    let mut description = format!("{}\n", comments.at(&file, values.path()));
    for value in values.values() {
        description += &format!("\n- `{}`: {}", value.name(), comments.at(&file, value.path()));
    }
    let names = Vec::from_iter(values.values().map(|value| value.name().to_owned()));
    // With `enum`, generated clients would reject the values that later releases add.
    json!({"type": "string", "description": description, "x-extensible-enum": names})
}

fn error_schema() -> Value {
    let text = |description: &str| json!({"type": "string", "description": description});
    json!({
        "type": "object",
        "description": "The body of a call that failed.",
        "required": ["error"],
        "properties": {"error": {"type": "object", "properties": {
            "code": {"type": "integer", "format": "int32", "description": "The gRPC status code, like 5."},
            "status": text("Its name, like NOT_FOUND."),
            "reason": text("What programs rely on, like INVALID_FIELD."),
            "message": text("For developers and logs. Do not parse it."),
            "metadata": {"type": "object", "additionalProperties": text("The field, the kind, the shard or the request_id.")},
        }}},
    })
}
