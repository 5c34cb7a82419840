create table tariffs (product text primary key, price numeric(10,6) not null);
insert into tariffs values ('voice', 0.049), ('data', 0.012345), ('sms', 0.09), ('roaming', 0.3125);

create table usage (
    id        bigint primary key,
    account   text          not null,
    used_at   timestamp     not null,
    product   text          not null,
    quantity  numeric(12,3) not null,
    amount    numeric(14,4) not null,
    billed_on date
);
create index on usage (billed_on, account, id);

create table invoices (
    day     date,
    account text,
    total   numeric(14,2) not null,
    items   json          not null,
    primary key (day, account)
);
