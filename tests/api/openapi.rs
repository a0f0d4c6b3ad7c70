//! The OpenAPI description, against what the server really says.

use crate::access::{ADMIN, guarded};
use crate::support::*;

/// Whether a body fits a schema of the document. Unlike the document, this allows no property that it does not name.
fn fits(document: &Value, schema: &Value, body: &Value) -> Result<(), String> {
    let mut root = json!({"components": document["components"], "allOf": [schema]});
    for schema in root["components"]["schemas"].as_object_mut().unwrap().values_mut() {
        schema["additionalProperties"] = false.into();
    }
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.add_resource("openapi.json", root).unwrap();
    let compiled = compiler.compile("openapi.json", &mut schemas).unwrap();
    schemas.validate(body, compiled).map_err(|error| format!("{error:#}"))
}

#[tokio::test]
async fn the_description_has_every_rpc_and_fits_real_requests_replies_streams_and_errors() {
    let app = guarded(&[]).await;
    let printed: Value = serde_json::from_str(&run(&["openapi"], &[]).await.ok()).unwrap();
    let served = send(&app.address, "GET", "/openapi.json", &[], "").await.bytes().await;
    let document: Value = serde_json::from_slice(&served).unwrap();
    assert_eq!(document, printed);
    let rpcs: usize = DESCRIPTORS.services().map(|service| service.methods().len()).sum();
    assert_eq!(document["paths"].as_object().unwrap().len(), rpcs);
    like!(document["components"]["schemas"]["Balance"], {
        "description": "An amount held of a currency.",
        "properties": {"amount": {"type": "string", "format": "int64", "description": "Never negative."}},
    });

    let ada = json!({"accountId": "ada", "characterId": "main"});
    let create = json!({"createItem": {"player": ada, "definitionId": "iron_sword", "count": "1"}});
    let calls = [
        ("TransactionService/Execute", json!({"operations": [create]}), "200", "application/json"),
        ("InventoryService/ListDefinitions", json!({"pageSize": 50}), "200", "application/json"),
        ("TransactionService/WatchPlayers", json!({"players": [ada]}), "200", "application/x-ndjson"),
        ("AdminService/GetCatalogFiles", json!({}), "200", "application/x-ndjson"),
        ("ActionLimitService/GetUsage", json!({"player": ada, "actionTag": "Nope"}), "default", "application/json"),
    ];
    let bearer = format!("Bearer {ADMIN}");
    for (rpc, request, status, media_type) in calls {
        let path = format!("/tallykeep.v1.{rpc}");
        let operation = &document["paths"][&path]["post"];
        fits(&document, &operation["requestBody"]["content"]["application/json"]["schema"], &request).unwrap();
        let mut answer =
            send(&app.address, "POST", &path, &[JSON, ("authorization", &bearer)], request.to_string()).await;
        assert_eq!(answer.headers["content-type"], media_type);
        let schema = &operation["responses"][status]["content"][media_type]["schema"];
        fits(&document, schema, &answer.line().await).unwrap();
        assert!(fits(&document, schema, &json!({"unheard": 1})).is_err());
    }
}
