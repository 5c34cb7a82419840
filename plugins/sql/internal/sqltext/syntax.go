package sqltext

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Syntax is how one database quotes and comments.
type Syntax struct {
	// token matches the start of SQL up to where quoting could change. Block
	// comments and dollar quotes match by their opening.
	token *regexp.Regexp
	// placeholder matches a token that the database would take for a parameter.
	placeholder *regexp.Regexp
	// backslashes escape in plain quotes.
	backslashes bool
	// hashes start a comment, and /*+ and /*! start one that the server reads.
	hashes bool
	// nests means that comments do, and slices that arrays have them.
	nests, slices bool
}

const (
	plainText  = `'(?:[^']|'')*'`
	quotedName = `"(?:[^"]|"")*"`
	backticks  = "`(?:[^`]|``)*`"
)

func tokens(own ...string) *regexp.Regexp {
	return regexp.MustCompile(`(?s)\A(?:` + strings.Join(own, "|") + `|/\*|::|[\w[:^ascii:]][\w$[:^ascii:]]*|.)`)
}

// The syntax of each database.
var (
	Postgres = &Syntax{
		token: tokens(`[eE]'(?:[^'\\]|\\.|'')*'`, plainText, quotedName, `--[^\n\r]*`,
			`\$(?:[A-Za-z_[:^ascii:]][\w[:^ascii:]]*)?\$`, `\$\d+`),
		placeholder: regexp.MustCompile(`\A\$\d`), nests: true, slices: true,
	}
	MySQL = &Syntax{
		token:       tokens(`'(?:[^'\\]|\\.|'')*'`, `"(?:[^"\\]|\\.|"")*"`, backticks, `--(?:[ \t\r][^\n]*|\n|\z)`, `#[^\n]*`),
		placeholder: regexp.MustCompile(`\A\?`), backslashes: true, hashes: true,
	}
	SQLite = &Syntax{
		token:       tokens(plainText, quotedName, backticks, `\[[^\]]*\]`, `--[^\n]*`, `[:@$]\w+`),
		placeholder: regexp.MustCompile(`\A(?:\?|[:@$]\w)`),
	}
)

func (x *Syntax) isComment(token string) bool {
	if x.hashes && (strings.HasPrefix(token, "/*+") || strings.HasPrefix(token, "/*!")) {
		return false
	}
	return strings.HasPrefix(token, "--") || strings.HasPrefix(token, "/*") || x.hashes && token[0] == '#'
}

func (x *Syntax) firstToken(sql string) (string, error) {
	text := x.token.FindString(sql)
	switch {
	case text == "'" || text == `"` || text == "`" && x != Postgres:
		return "", fmt.Errorf("a %s is not closed", text)
	case text == "/*":
		return x.blockComment(sql)
	case x.placeholder.MatchString(text):
		return "", fmt.Errorf("%s has no value; write a variable such as ${name}", text)
	case len(text) < 2 || text[0] != '$':
		return text, nil
	}
	body, _, closed := strings.Cut(sql[len(text):], text)
	if !closed {
		return "", fmt.Errorf("a %s is not closed", text)
	}
	return text + body + text, nil
}

// blockComment returns the comment that starts sql.
func (x *Syntax) blockComment(sql string) (string, error) {
	for at, depth := 2, 1; at+1 < len(sql); at++ {
		switch pair := sql[at : at+2]; {
		case pair == "/*" && x.nests:
			at, depth = at+1, depth+1
		case pair == "*/":
			if at, depth = at+1, depth-1; depth == 0 {
				return sql[:at+1], nil
			}
		}
	}
	return "", errors.New("a /* is not closed")
}
