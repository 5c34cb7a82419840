-- Each version of an order has a row, so a backfill never overwrites a newer one.
create table scored_orders (
    id         bigint,
    changed_at timestamptz,
    customer   text          not null,
    amount     numeric(12,2) not null,
    risk       integer       not null,
    primary key (id, changed_at)
);

-- The feed has taken all changes up to this time.
create table watermark (changed_at timestamptz not null);
insert into watermark values ('2026-02-28 23:59:59.999999Z');
