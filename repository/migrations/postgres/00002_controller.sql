-- What controllers keep. Times are milliseconds since 1970.

-- +goose Up
create table millrace_launch (
  execution bigint  primary key references millrace_execution on delete cascade,
  request   text    unique,
  custody   text    not null,
  deaths    bigint  not null,
  successor bigint  not null default 0
);

create index millrace_watched on millrace_launch (execution) where custody = 'watched';

create table millrace_plan (
  id         bigint  primary key generated always as identity,
  job        text    not null,
  parameters text    not null,
  cron       text    not null,
  once       bigint  not null,
  zone       text    not null,
  missed     text    not null,
  fresh      boolean not null,
  paused     boolean not null,
  -- The first time that has not been dealt with, or 0. Firings compare and set it.
  due        bigint  not null
);

create table millrace_firing (
  plan      bigint  not null references millrace_plan on delete cascade,
  planned   bigint  not null,
  fired     bigint  not null,
  outcome   text    not null,
  execution bigint  not null,
  reason    text    not null,
  primary key (plan, planned)
);

create table millrace_action (
  id        bigint  primary key generated always as identity,
  at        bigint  not null,
  actor     text    not null,
  source    text    not null,
  action    text    not null,
  job       text    not null,
  execution bigint  not null,
  detail    text    not null,
  outcome   text    not null,
  reason    text    not null
);

create table millrace_session (
  digest  text    primary key,
  name    text    not null,
  expires bigint  not null
);
