create table orders (
    id         bigint primary key,
    changed_at timestamptz   not null,
    customer   text          not null,
    amount     numeric(12,2) not null
);
create index on orders (changed_at, id);

-- 600 orders of February and 2,400 of March. Seven at a time share their timestamp.
insert into orders
select i, timestamptz '2026-03-01 00:00Z' + floor((i - 601) / 7.0) * interval '61.5 seconds',
       'customer ' || i * 37 % 500, i * 7919 % 100000 / 100.0
from generate_series(1, 3000) i;
