// Command benthos runs the ledger job on Benthos: benthos INPUT OUTPUT.
package main

import (
	"context"
	_ "embed"
	"log"
	"os"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
)

//go:embed ledger.yaml
var config string

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: benthos INPUT OUTPUT")
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(input, output string) error {
	// Benthos appends to a file, and has no header for one.
	if err := os.WriteFile(output, []byte("id,account,booked,amount,currency,fee,memo\n"), 0o600); err != nil {
		return err
	}
	builder := service.NewStreamBuilder()
	builder.SetEnvVarLookupFunc(func(name string) (string, bool) {
		value, ok := map[string]string{"INPUT": input, "OUTPUT": output}[name]
		return value, ok
	})
	if err := builder.SetYAML(config); err != nil {
		return err
	}
	stream, err := builder.Build()
	if err != nil {
		return err
	}
	return stream.Run(context.Background())
}
