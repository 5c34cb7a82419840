package job

// Outline is as much of a [Flow] as it takes to draw it. Its first item runs first.
type Outline []OutlineItem

// Kind says what an item is.
type Kind string

// The kinds of item.
const (
	KindStep     Kind = "step"
	KindFlow     Kind = "flow"
	KindSplit    Kind = "split"
	KindDecision Kind = "decision"
)

// OutlineItem is an [Item] without its artifacts and properties.
type OutlineItem struct {
	Name string `msgpack:"name"`
	Kind Kind   `msgpack:"kind"`
	// Items holds those of a flow, or the branches of a split.
	Items       Outline      `msgpack:"items,omitempty"`
	Transitions []Transition `msgpack:"transitions,omitempty"`
	Next        string       `msgpack:"next,omitempty"`
}

// Outline returns that of the flow.
func (f Flow) Outline() (outline Outline) {
	for _, item := range f {
		o := OutlineItem{Name: item.Name, Transitions: item.Transitions, Next: item.Next}
		switch {
		case item.Step != nil:
			o.Kind = KindStep
		case item.Decider != nil:
			o.Kind = KindDecision
		case item.Split != nil:
			o.Kind, o.Items = KindSplit, Flow(item.Split).Outline()
		default:
			o.Kind, o.Items = KindFlow, item.Flow.Outline()
		}
		outline = append(outline, o)
	}
	return outline
}
