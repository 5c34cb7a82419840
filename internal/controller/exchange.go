package controller

import (
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	strictjson "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/millrace/millrace/internal/api"
	"github.com/millrace/millrace/internal/suggest"
)

const (
	maxBodyBytes   = 1 << 20
	maxExportBytes = 64 << 20
	defaultLimit   = 100
)

// exchange is a request with the way to answer it.
type exchange struct {
	*http.Request
	w      http.ResponseWriter
	caller caller
	query  url.Values
	// err is the first mistake that the readers of the query have met.
	err error
}

// readQuery refuses a parameter that would be ignored.
func (x *exchange) readQuery(known []string) (err error) {
	if slices.Contains(known, anyQuery) {
		x.query = x.URL.Query()
		return nil
	}
	if x.query, err = url.ParseQuery(x.URL.RawQuery); err != nil {
		return api.Mistakef("the query is malformed: %w", err)
	}
	for name, values := range x.query {
		switch {
		case !slices.Contains(known, name):
			return api.Mistakef("unknown query parameter %.40q; %s", name, suggest.Hint(name, known))
		case len(values) > 1:
			return api.Mistakef("the query parameter %s is given twice", name)
		case !isText(values[0]):
			return api.Mistakef("the query parameter %s is not text", name)
		}
	}
	return nil
}

func isText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }

// parsed returns a query parameter, or the zero value if it is empty.
func parsed[T any](x *exchange, name, expected string, parse func(string) (T, error)) (value T) {
	text := x.query.Get(name)
	if text == "" {
		return value
	}
	value, err := parse(text)
	if err != nil && x.err == nil {
		x.err = api.Mistakef("%s: expected %s, and not %.40q", name, expected, text)
	}
	return value
}

func (x *exchange) number(name string) int64 {
	return int64(parsed(x, name, "a whole number of 0 or more", func(text string) (uint64, error) { return strconv.ParseUint(text, 10, 63) }))
}

func (x *exchange) flag(name string) bool { return parsed(x, name, "true or false", strconv.ParseBool) }

func (x *exchange) time(name string) time.Time {
	return parsed(x, name, "a time such as 2027-01-31T22:00:00Z", func(text string) (time.Time, error) {
		return time.Parse(time.RFC3339, strings.ReplaceAll(text, " ", "+")) // an offset's + that was not escaped
	})
}

func (x *exchange) limit() int {
	if x.query.Get("limit") == "" {
		return defaultLimit
	}
	limit := x.number("limit")
	if x.err == nil && (limit < 1 || limit > api.MaxLimit) {
		x.err = api.Mistakef("limit must be from 1 to %d", api.MaxLimit)
	}
	return int(limit)
}

func (x *exchange) page() api.Page { return api.Page{Before: x.number("before"), Limit: x.limit()} }

func (x *exchange) step() string {
	if x.err == nil && x.query.Get("step") == "" {
		x.err = api.Mistakef("name the step, with ?step=NAME")
	}
	return x.query.Get("step")
}

func (x *exchange) id() int64 {
	id, err := strconv.ParseInt(x.PathValue("id"), 10, 64)
	if err != nil && x.err == nil {
		x.err = api.Mistakef("expected a number in the path, and not %.40q", x.PathValue("id"))
	}
	return id
}

func (x *exchange) mediaType() string {
	name, _, _ := mime.ParseMediaType(x.Header.Get("Content-Type")) // a malformed one is none
	return name
}

// readJSON takes an empty body as an empty object. Its errors quote no value,
// which might be a secret.
func (x *exchange) readJSON(into any) error {
	data, err := io.ReadAll(http.MaxBytesReader(x.w, x.Body, maxBodyBytes))
	if err != nil {
		return api.Mistakef("read the body: %w", err)
	}
	if len(data) == 0 {
		return nil
	}
	// No other site's form can send that type. Nor can it send a token, so curl -d may.
	if x.mediaType() != "application/json" && (x.caller.role == anyone || x.caller.session != "") {
		return api.Problemf(http.StatusUnsupportedMediaType, api.ReasonBadRequest, "send the body as Content-Type: application/json")
	}
	err = strictjson.Unmarshal(data, into, strictjson.RejectUnknownMembers(true))
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	meaning, isMeaning := errors.AsType[*strictjson.SemanticError](err)
	switch {
	case isSyntax && errors.Is(err, jsontext.ErrDuplicateName):
		return api.Mistakef("the key %.80q is given twice", syntax.JSONPointer.LastToken())
	case isSyntax:
		return api.Mistakef("the body is not valid JSON, at byte %d", syntax.ByteOffset)
	case isMeaning && errors.Is(err, strictjson.ErrUnknownName):
		return api.Mistakef("unknown key %.80q; %s/openapi.yaml lists them", meaning.JSONPointer.LastToken(), prefix)
	case isMeaning && errors.Is(err, api.ErrParameter):
		return api.Mistakef("parameters: %w", api.ErrParameter)
	case isMeaning && meaning.JSONPointer != "":
		return api.Mistakef("%.80s: expected a %s", meaning.JSONPointer.LastToken(), meaning.GoType.Kind())
	case err != nil:
		return api.Mistakef("the body must be a JSON object")
	}
	return nil
}

// answer sends a result, unless there is an error.
func (x *exchange) answer(result any, err error) error {
	if err == nil {
		writeJSON(x.w, http.StatusOK, result)
	}
	return err
}

// accept is answer for what has only begun.
func (x *exchange) accept(s api.Summary, err error) error {
	if err == nil {
		x.w.Header().Set("Location", executionPath(s.Execution, ""))
		writeJSON(x.w, http.StatusAccepted, s)
	}
	return err
}

func executionPath(id int64, rest string) string {
	return prefix + "/executions/" + strconv.FormatInt(id, 10) + rest
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // the client has gone
}
