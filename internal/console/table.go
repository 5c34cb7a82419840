package console

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// Table lines up columns. Nothing is written before Flush.
type Table struct{ *tabwriter.Writer }

// NewTable starts a table with its headings.
func NewTable(w io.Writer, headings ...string) Table {
	t := Table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)}
	t.Row(headings...)
	return t
}

// Row adds cells that may hold anyone's text.
func (t Table) Row(cells ...string) {
	for i, cell := range cells {
		cells[i] = strings.Join(strings.Fields(Clean(cell)), " ")
	}
	fmt.Fprintln(t, strings.Join(cells, "\t"))
}
