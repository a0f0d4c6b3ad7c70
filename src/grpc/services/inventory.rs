//! `InventoryService`

use tonic::{Request, Response};

use super::{about, narrow};
use crate::engine::watch::Topics;
use crate::grpc::auth::{self, Caller};
use crate::grpc::generated::inventory_service_server::InventoryService;
use crate::grpc::paging::Page;
use crate::grpc::render::Lens;
use crate::grpc::streams::Frames;
use crate::grpc::write::write_rpcs;
use crate::grpc::{Api, Reply, parse, render, v1};
use crate::rules::state::{ItemPage, Numbers, Part};
use crate::rules::view::Held;
use crate::rules::{Draft, ItemId, Name, Player, currency, items};

fn lens<'a>(draft: &Draft<'a>, caller: &Caller) -> Lens<'a> {
    Lens { catalog: draft.catalog, hidden: caller.sees_hidden() }
}

fn page_of_held(page: &Page, player: &Player, all: Numbers) -> (Vec<Held>, String) {
    let held =
        all.into_iter().map(|((id, owner), value)| Held { owner: Player::new(&player.account, &owner), id, value });
    page.cut(held, |it| format!("{}\n{}", it.id, it.owner.character))
}

impl Api {
    async fn item_page(
        &self,
        caller: &Caller,
        player: &Player,
        page: Page,
        container: Option<Name>,
        definition: Option<Name>,
    ) -> Reply<v1::ListItemsResponse> {
        let after = page.after()?.map(ItemId);
        // One more than the page shows whether there is a next.
        let wanted = ItemPage { viewer: player.character.clone(), container, definition, after, size: page.size + 1 };
        self.answer(|draft| {
            let (found, token) = page.cut(items::page(draft, &player.account, &wanted)?, |item| item.id.to_string());
            let account = draft.require(&player.account, [])?;
            let items =
                found.iter().map(|item| lens(draft, caller).item_in(item, account, player, draft.now_millis)).collect();
            let (items, next_page_token) = page.fit((items, token), |_, item: &v1::Item| item.item_id.clone());
            Ok(v1::ListItemsResponse { items, next_page_token, sequence: account.head.sequence })
        })
        .await
    }
}

#[tonic::async_trait]
impl InventoryService for Api {
    type WatchInventoryStream = Frames<v1::WatchInventoryResponse>;

    write_rpcs!(
        create_item(CreateItemRequest),
        destroy_item(DestroyItemRequest),
        take_items(TakeItemsRequest),
        move_item(MoveItemRequest),
        swap_items(SwapItemsRequest),
        transfer_item(TransferItemRequest),
        split_stack(SplitStackRequest),
        merge_stacks(MergeStacksRequest),
        wear_items(WearItemsRequest),
        repair_item(RepairItemRequest),
        equip_item(EquipItemRequest),
        unequip_item(UnequipItemRequest),
        reforge_item(ReforgeItemRequest),
        enhance_item(EnhanceItemRequest),
        use_item(UseItemRequest),
        clear_cooldown(ClearCooldownRequest),
        set_item_expiry(SetItemExpiryRequest),
        sell_item(SellItemRequest),
        buy_back_item(BuyBackItemRequest),
        set_piece(SetPieceRequest),
        remove_piece(RemovePieceRequest),
        claim_character(ClaimCharacterRequest),
        resize_container(ResizeContainerRequest),
        adjust_balance(AdjustBalanceRequest),
        transfer_currency(TransferCurrencyRequest),
    );

    async fn get_item(&self, request: Request<v1::GetItemRequest>) -> Reply<v1::GetItemResponse> {
        let (caller, player, request) = about(request, |it| &it.player)?;
        let id = ItemId::parse("item_id", &request.item_id)?;
        self.answer(|draft| {
            let item = items::find(draft, &player, id)?;
            let account = draft.require(&player.account, [])?;
            let item = Some(lens(draft, &caller).item_in(&item, account, &player, draft.now_millis));
            Ok(v1::GetItemResponse { item, sequence: account.head.sequence })
        })
        .await
    }

    async fn list_items(&self, request: Request<v1::ListItemsRequest>) -> Reply<v1::ListItemsResponse> {
        let (caller, player, request) = about(request, |it| &it.player)?;
        let page = Page::parse("items", request.page_size, &request.page_token)?;
        let container = parse::optional("container_id", &request.container_id, Name::parse)?;
        let definition = parse::optional("definition_id", &request.definition_id, Name::parse)?;
        self.item_page(&caller, &player, page, container, definition).await
    }

    async fn list_sold_items(&self, request: Request<v1::ListSoldItemsRequest>) -> Reply<v1::ListSoldItemsResponse> {
        let (caller, player, request) = about(request, |it| &it.player)?;
        let page = Page::parse("sold", request.page_size, &request.page_token)?;
        let v1::ListItemsResponse { items, next_page_token, sequence } =
            self.item_page(&caller, &player, page, Some(Name::default()), None).await?.into_inner();
        Ok(Response::new(v1::ListSoldItemsResponse { items, next_page_token, sequence }))
    }

    async fn list_containers(&self, request: Request<v1::ListContainersRequest>) -> Reply<v1::ListContainersResponse> {
        let (caller, player, request) = about(request, |it| &it.player)?;
        let page = Page::parse("containers", request.page_size, &request.page_token)?;
        self.answer(|draft| {
            let account = draft.require(&player.account, [Part::Tallies(player.character.clone())])?;
            let (held, next_page_token) =
                page_of_held(&page, &player, items::capacities(account, &player.character, draft.catalog));
            let containers = held.iter().map(|held| lens(draft, &caller).container(held)).collect();
            Ok(v1::ListContainersResponse { containers, next_page_token, sequence: account.head.sequence })
        })
        .await
    }

    async fn list_balances(&self, request: Request<v1::ListBalancesRequest>) -> Reply<v1::ListBalancesResponse> {
        let (_, player, request) = about(request, |it| &it.player)?;
        let page = Page::parse("balances", request.page_size, &request.page_token)?;
        self.answer(|draft| {
            let account = draft.require(&player.account, [Part::Tallies(player.character.clone())])?;
            let (held, next_page_token) =
                page_of_held(&page, &player, currency::balances(account, &player.character, draft.catalog));
            Ok(v1::ListBalancesResponse {
                balances: held.iter().map(render::balance).collect(),
                next_page_token,
                sequence: account.head.sequence,
            })
        })
        .await
    }

    async fn get_definition(&self, request: Request<v1::GetDefinitionRequest>) -> Reply<v1::GetDefinitionResponse> {
        let (caller, request) = auth::split(request)?;
        let id = Name::parse("definition_id", &request.definition_id)?;
        self.answer(|draft| {
            let definition = render::definition(lens(draft, &caller), &id, draft.catalog.definition(&id)?);
            Ok(v1::GetDefinitionResponse { definition: Some(definition) })
        })
        .await
    }

    async fn list_definitions(
        &self,
        request: Request<v1::ListDefinitionsRequest>,
    ) -> Reply<v1::ListDefinitionsResponse> {
        let (caller, request) = auth::split(request)?;
        let page = Page::parse("definitions", request.page_size, &request.page_token)?;
        self.answer(|draft| {
            let (found, token) = page.cut(&draft.catalog.items, |(id, _)| id.to_string());
            let definitions =
                found.into_iter().map(|(id, it)| render::definition(lens(draft, &caller), id, it)).collect();
            let (definitions, next_page_token) =
                page.fit((definitions, token), |_, it: &v1::Definition| it.definition_id.clone());
            Ok(v1::ListDefinitionsResponse { definitions, next_page_token })
        })
        .await
    }

    async fn watch_inventory(&self, request: Request<v1::WatchInventoryRequest>) -> Reply<Self::WatchInventoryStream> {
        let (caller, player, request) = about(request, |it| &it.player)?;
        let narrow = narrow!(WatchInventoryResponse: items, removed_items, balances, cooldowns, containers);
        self.watch(caller, vec![player], Topics { limits: false, inventory: true }, &request.cursor, narrow).await
    }
}
