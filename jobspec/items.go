package jobspec

import (
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
)

// Item is a [Step], a [Flow], a [Split] or a [Decision].
type Item interface{ encode() property.Value }

// Items run in order, unless their Next or Transitions say otherwise.
type Items []Item

// Flow is items that run as one.
type Flow struct {
	Name        string `prop:"flow,required"`
	Description string
	Steps       Items `prop:"steps,required"`
	Next        string
	Transitions []Transition
}

// Split is flows that run side by side.
type Split struct {
	Name        string `prop:"split,required"`
	Description string
	// Flows holds only flows.
	Flows       Items `prop:"flows,required"`
	Next        string
	Transitions []Transition
}

// Decision asks a decider for the exit status that its transitions match.
type Decision struct {
	Name        string `prop:"decision,required"`
	Description string
	Decider     plugins.Ref `prop:"decider,required"`
	Next        string
	Transitions []Transition
}

// Transition says what follows an item whose exit status matches On.
type Transition struct {
	// On may hold * for any run of characters, and ? for one.
	On     string
	Action string `default:"next" enum:"next,end,fail,stop"`
	Next   string
	// ExitStatus is the job's, with an action that ends it.
	ExitStatus string
	// Restart, with the action stop, is the item at which the next restart begins.
	Restart string
}

// End is the Next of an item, or of a transition, that ends its flow.
const End = "end"

func (s Step) encode() property.Value     { return property.Encode(s) }
func (f Flow) encode() property.Value     { return property.Encode(f) }
func (s Split) encode() property.Value    { return property.Encode(s) }
func (d Decision) encode() property.Value { return property.Encode(d) }

// MarshalProperty implements [property.Marshaler].
func (items Items) MarshalProperty() property.Value {
	list := property.Value{Shape: property.List}
	for _, item := range items {
		list.Items = append(list.Items, item.encode())
	}
	return list
}

// UnmarshalProperty only checks that v is a list of some items. A definition
// reads each by itself, so that a mistake names its item.
func (*Items) UnmarshalProperty(v property.Value) error {
	if len(v.Items) == 0 {
		return errNoItems
	}
	return nil
}
