.PHONY: build demo test lint bench chaos clean

build:
	go build -o bin/ ./cmd/master ./cmd/slave ./examples/ledger/cmd/ledger ./bench/ledgergen
	go build -o bin/plugins/ledger ./examples/ledger/plugin

# Two slave processes with a plugin, on the embedded Redis.
demo: build
	@mkdir -p bin/demo
	bin/ledgergen -rows 1000000 -o bin/demo/in.csv
	bin/master run examples/ledger/demo.yaml input=bin/demo/in.csv output=bin/demo/out.csv \
		--slaves 2 --plugins bin/plugins --repo bin/demo/repo.db --new

# The race detector needs a C compiler. It leaves out SQLite's translated C, which it makes many
# times slower. Leave out no package with generics: the linker may take its bare copies for everyone's.
RACE = $(if $(filter 1,$(shell go env CGO_ENABLED)),-race -gcflags=modernc.org/sqlite/lib=-race=false)

# Without -v, go test does not mention skips.
test:
	go test $(RACE) ./...
	@command -v redis-server >/dev/null || echo "Skipped the tests that need Redis: install the package redis-server."
	@command -v initdb >/dev/null || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || \
		echo "Skipped the tests that need PostgreSQL: install the package postgresql."
	@command -v mariadbd >/dev/null || [ -x /usr/sbin/mariadbd ] || echo "Skipped the tests that need MariaDB: install the package mariadb-server."
	@command -v chromium >/dev/null || echo "Skipped the tests of the web console: install the package chromium."
	@/usr/bin/python3 -c 'import grpc, msgpack' 2>/dev/null || echo "Skipped the tests of the Python plugin: install python3-grpcio and python3-msgpack."

lint:
	go vet ./...
	golangci-lint run

GROUP = core

bench: build
	go run ./bench -group $(GROUP) -chart bin/bench.svg $(BENCH)

FAULTS = 500

chaos:
	go test ./internal/e2e -run 'TestChaos' -count 1 -timeout 3h -v -faults $(FAULTS) $(if $(SEED),-seed $(SEED),-seed 0)

clean:
	rm -rf bin
