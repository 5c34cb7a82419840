-- For PostgreSQL, MySQL and MariaDB alike.
create table orders (
    id       bigint primary key,
    ordered  date          not null,
    customer varchar(60)   not null,
    amount   decimal(12,2) not null,
    currency char(3)       not null,
    note     varchar(200)
);
create table payments (
    reference varchar(10) primary key,
    payer     varchar(20)   not null,
    booked    date          not null,
    amount    decimal(12,2) not null
);
create table products (
    sku   varchar(20) primary key,
    name  varchar(100)  not null,
    price decimal(10,2) not null
);
