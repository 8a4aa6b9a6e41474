package notation

import (
	"strings"

	"golang.org/x/text/unicode/norm"
)

var plainSpaces = strings.NewReplacer("\u00a0", " ", "\u2007", " ", "\u202f", " ")

// Text returns typed text as an item or a label from a file is kept: trimmed, in NFC, and with plain
// spaces for those that do not break.
func Text(typed string) string { return norm.NFC.String(plainSpaces.Replace(strings.TrimSpace(typed))) }
