//! `InventoryService`

use std::collections::BTreeSet;

use tonic::{Request, Response};

use crate::engine::watch::Topics;
use crate::grpc::api::{About, Api, Reply, about};
use crate::grpc::auth::{self, Caller};
use crate::grpc::paging::{Page, Paged};
use crate::grpc::proto::generated::inventory_service_server::InventoryService;
use crate::grpc::streams::Frames;
use crate::messages::render::Presenter;
use crate::messages::{parse, render};
use crate::rules::items::{Definition, Item};
use crate::rules::kinds::items::{ItemPage, Whereabouts};
use crate::rules::kinds::{Kind, Part, Topic};
use crate::rules::{Draft, ItemId, Name, Player, currency, items};
use crate::v1::{self, operation::Operation as Wire};

const DEFINITIONS_PER_WEIGHT: usize = 64;

fn presenter<'a>(draft: &Draft<'a>, caller: &Caller) -> Presenter<'a> {
    Presenter { catalog: draft.catalog, audience: caller.audience() }
}

impl Api {
    /// A filter by tags may go through every definition.
    fn weight_of_filter(&self, tags: &BTreeSet<Name>) -> usize {
        tags.len() * self.engine.latest_catalog().items.len() / DEFINITIONS_PER_WEIGHT
    }

    async fn item_page(
        &self,
        caller: &Caller,
        player: &Player,
        page: Page,
        whereabouts: Whereabouts,
        definition: Option<Name>,
        tags: &BTreeSet<Name>,
    ) -> Reply<v1::ListItemsResponse> {
        let after = page.after()?.map(ItemId);
        // One more than the page shows whether there is a next.
        let wanted = ItemPage { viewer: player.viewer(), whereabouts, definition, after, size: page.size + 1 };
        self.answer_listing(caller, self.weight_of_filter(tags), |draft| {
            let key = |item: &Item| item.id.to_string();
            let found = page.cut(items::page(draft, &player.account, &wanted, tags)?, key);
            let account = draft.account(&player.account)?;
            let presenter = presenter(draft, caller);
            let render = |item: &Item| presenter.item_with_cooldown(item, &account.rows, player, draft.now_millis);
            let Paged { entries: items, next_page_token } = page.fit(found, key, render);
            let (sequence, catalog_version) = (account.head.sequence, draft.catalog.version);
            Ok(v1::ListItemsResponse { items, next_page_token, sequence, catalog_version })
        })
        .await
    }
}

#[tonic::async_trait]
impl InventoryService for Api {
    type WatchInventoryStream = Frames<v1::WatchInventoryResponse>;

    async fn create_item(&self, request: Request<v1::CreateItemRequest>) -> Reply<v1::CreateItemResponse> {
        self.write_one(request.map(Wire::CreateItem)).await
    }

    async fn destroy_item(&self, request: Request<v1::DestroyItemRequest>) -> Reply<v1::DestroyItemResponse> {
        self.write_one(request.map(Wire::DestroyItem)).await
    }

    async fn take_items(&self, request: Request<v1::TakeItemsRequest>) -> Reply<v1::TakeItemsResponse> {
        self.write_one(request.map(Wire::TakeItems)).await
    }

    async fn move_item(&self, request: Request<v1::MoveItemRequest>) -> Reply<v1::MoveItemResponse> {
        self.write_one(request.map(Wire::MoveItem)).await
    }

    async fn swap_items(&self, request: Request<v1::SwapItemsRequest>) -> Reply<v1::SwapItemsResponse> {
        self.write_one(request.map(Wire::SwapItems)).await
    }

    async fn transfer_item(&self, request: Request<v1::TransferItemRequest>) -> Reply<v1::TransferItemResponse> {
        self.write_one(request.map(Wire::TransferItem)).await
    }

    async fn split_stack(&self, request: Request<v1::SplitStackRequest>) -> Reply<v1::SplitStackResponse> {
        self.write_one(request.map(Wire::SplitStack)).await
    }

    async fn merge_stacks(&self, request: Request<v1::MergeStacksRequest>) -> Reply<v1::MergeStacksResponse> {
        self.write_one(request.map(Wire::MergeStacks)).await
    }

    async fn wear_items(&self, request: Request<v1::WearItemsRequest>) -> Reply<v1::WearItemsResponse> {
        self.write_one(request.map(Wire::WearItems)).await
    }

    async fn repair_item(&self, request: Request<v1::RepairItemRequest>) -> Reply<v1::RepairItemResponse> {
        self.write_one(request.map(Wire::RepairItem)).await
    }

    async fn equip_item(&self, request: Request<v1::EquipItemRequest>) -> Reply<v1::EquipItemResponse> {
        self.write_one(request.map(Wire::EquipItem)).await
    }

    async fn unequip_item(&self, request: Request<v1::UnequipItemRequest>) -> Reply<v1::UnequipItemResponse> {
        self.write_one(request.map(Wire::UnequipItem)).await
    }

    async fn reforge_item(&self, request: Request<v1::ReforgeItemRequest>) -> Reply<v1::ReforgeItemResponse> {
        self.write_one(request.map(Wire::ReforgeItem)).await
    }

    async fn enhance_item(&self, request: Request<v1::EnhanceItemRequest>) -> Reply<v1::EnhanceItemResponse> {
        self.write_one(request.map(Wire::EnhanceItem)).await
    }

    async fn socket_gem(&self, request: Request<v1::SocketGemRequest>) -> Reply<v1::SocketGemResponse> {
        self.write_one(request.map(Wire::SocketGem)).await
    }

    async fn unsocket_gem(&self, request: Request<v1::UnsocketGemRequest>) -> Reply<v1::UnsocketGemResponse> {
        self.write_one(request.map(Wire::UnsocketGem)).await
    }

    async fn use_item(&self, request: Request<v1::UseItemRequest>) -> Reply<v1::UseItemResponse> {
        self.write_one(request.map(Wire::UseItem)).await
    }

    async fn clear_cooldown(&self, request: Request<v1::ClearCooldownRequest>) -> Reply<v1::ClearCooldownResponse> {
        self.write_one(request.map(Wire::ClearCooldown)).await
    }

    async fn set_item_expiry(&self, request: Request<v1::SetItemExpiryRequest>) -> Reply<v1::SetItemExpiryResponse> {
        self.write_one(request.map(Wire::SetItemExpiry)).await
    }

    async fn sell_item(&self, request: Request<v1::SellItemRequest>) -> Reply<v1::SellItemResponse> {
        self.write_one(request.map(Wire::SellItem)).await
    }

    async fn buy_back_item(&self, request: Request<v1::BuyBackItemRequest>) -> Reply<v1::BuyBackItemResponse> {
        self.write_one(request.map(Wire::BuyBackItem)).await
    }

    async fn set_piece(&self, request: Request<v1::SetPieceRequest>) -> Reply<v1::SetPieceResponse> {
        self.write_one(request.map(Wire::SetPiece)).await
    }

    async fn remove_piece(&self, request: Request<v1::RemovePieceRequest>) -> Reply<v1::RemovePieceResponse> {
        self.write_one(request.map(Wire::RemovePiece)).await
    }

    async fn claim_character(&self, request: Request<v1::ClaimCharacterRequest>) -> Reply<v1::ClaimCharacterResponse> {
        self.write_one(request.map(Wire::ClaimCharacter)).await
    }

    async fn resize_container(
        &self,
        request: Request<v1::ResizeContainerRequest>,
    ) -> Reply<v1::ResizeContainerResponse> {
        self.write_one(request.map(Wire::ResizeContainer)).await
    }

    async fn adjust_balance(&self, request: Request<v1::AdjustBalanceRequest>) -> Reply<v1::AdjustBalanceResponse> {
        self.write_one(request.map(Wire::AdjustBalance)).await
    }

    async fn transfer_currency(
        &self,
        request: Request<v1::TransferCurrencyRequest>,
    ) -> Reply<v1::TransferCurrencyResponse> {
        self.write_one(request.map(Wire::TransferCurrency)).await
    }

    async fn get_item(&self, request: Request<v1::GetItemRequest>) -> Reply<v1::GetItemResponse> {
        let About { caller, player, request } = about(request, |it| &it.player)?;
        let id = ItemId::parse("item_id", &request.item_id)?;
        self.answer(&caller, |draft| {
            let item = items::find(draft, &player, id)?;
            let account = draft.account(&player.account)?;
            let item =
                Some(presenter(draft, &caller).item_with_cooldown(&item, &account.rows, &player, draft.now_millis));
            Ok(v1::GetItemResponse { item, sequence: account.head.sequence, catalog_version: draft.catalog.version })
        })
        .await
    }

    async fn list_items(&self, request: Request<v1::ListItemsRequest>) -> Reply<v1::ListItemsResponse> {
        let About { caller, player, request } = about(request, |it| &it.player)?;
        let page = Page::parse("items", request.page_size, &request.page_token)?;
        let container = parse::optional("container_id", &request.container_id, Name::parse)?;
        let definition = parse::optional("definition_id", &request.definition_id, Name::parse)?;
        let whereabouts = container.map_or(Whereabouts::AnyContainer, Whereabouts::Container);
        self.item_page(&caller, &player, page, whereabouts, definition, &parse::item_tags(&request.tags)?).await
    }

    async fn list_sold_items(&self, request: Request<v1::ListSoldItemsRequest>) -> Reply<v1::ListSoldItemsResponse> {
        let About { caller, player, request } = about(request, |it| &it.player)?;
        let page = Page::parse("sold", request.page_size, &request.page_token)?;
        let v1::ListItemsResponse { items, next_page_token, sequence, catalog_version } =
            self.item_page(&caller, &player, page, Whereabouts::AnyVendor, None, &BTreeSet::new()).await?.into_inner();
        Ok(Response::new(v1::ListSoldItemsResponse { items, next_page_token, sequence, catalog_version }))
    }

    async fn list_containers(&self, request: Request<v1::ListContainersRequest>) -> Reply<v1::ListContainersResponse> {
        let About { caller, player, request } = about(request, |it| &it.player)?;
        let page = Page::parse("containers", request.page_size, &request.page_token)?;
        self.answer(&caller, |draft| {
            let account = draft.require(&player.account, [Part::All(Kind::Tallies, player.viewer())])?;
            let all = items::capacities(&account.rows, &player.viewer(), draft.catalog);
            let Paged { entries: containers, next_page_token } =
                page.of_numbers(&player, all, |it| presenter(draft, &caller).container(it));
            Ok(v1::ListContainersResponse { containers, next_page_token, sequence: account.head.sequence })
        })
        .await
    }

    async fn list_balances(&self, request: Request<v1::ListBalancesRequest>) -> Reply<v1::ListBalancesResponse> {
        let About { caller, player, request } = about(request, |it| &it.player)?;
        let page = Page::parse("balances", request.page_size, &request.page_token)?;
        self.answer(&caller, |draft| {
            let account = draft.require(&player.account, [Part::All(Kind::Tallies, player.viewer())])?;
            let all = currency::balances(&account.rows, &player.viewer(), draft.catalog);
            let Paged { entries: balances, next_page_token } = page.of_numbers(&player, all, render::balance);
            Ok(v1::ListBalancesResponse { balances, next_page_token, sequence: account.head.sequence })
        })
        .await
    }

    async fn get_definition(&self, request: Request<v1::GetDefinitionRequest>) -> Reply<v1::GetDefinitionResponse> {
        let (caller, request) = auth::split(request)?;
        let id = Name::parse("definition_id", &request.definition_id)?;
        self.answer(&caller, |draft| {
            let definition = render::definition(presenter(draft, &caller), &id, draft.catalog.definition(&id)?);
            Ok(v1::GetDefinitionResponse { definition: Some(definition), catalog_version: draft.catalog.version })
        })
        .await
    }

    async fn list_definitions(
        &self,
        request: Request<v1::ListDefinitionsRequest>,
    ) -> Reply<v1::ListDefinitionsResponse> {
        let (caller, request) = auth::split(request)?;
        let page = Page::parse("definitions", request.page_size, &request.page_token)?;
        let tags = parse::item_tags(&request.tags)?;
        self.answer_listing(&caller, self.weight_of_filter(&tags), |draft| {
            draft.catalog.check_item_tags(&tags)?;
            let key = |(id, _): &(&Name, &Definition)| id.to_string();
            let found = page.cut(page.rest_of(&draft.catalog.items).filter(|(_, it)| it.tags.is_superset(&tags)), key);
            let Paged { entries: definitions, next_page_token } =
                page.fit(found, key, |(id, it)| render::definition(presenter(draft, &caller), id, it));
            Ok(v1::ListDefinitionsResponse { definitions, next_page_token, catalog_version: draft.catalog.version })
        })
        .await
    }

    async fn watch_inventory(&self, request: Request<v1::WatchInventoryRequest>) -> Reply<Self::WatchInventoryStream> {
        let About { caller, player, request } = about(request, |it| &it.player)?;
        self.watch(caller, vec![player], Topics::Only(Topic::Inventory), &request.cursor).await
    }
}
