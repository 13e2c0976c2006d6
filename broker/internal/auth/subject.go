package auth

import (
	"encoding/asn1"
	"fmt"
	"slices"
	"strings"
)

// encoding/asn1 takes a slice for a SET by this suffix.
type relativeNameSET []struct {
	Type  asn1.ObjectIdentifier
	Value asn1.RawValue
}

// distinguishedName spells a subject as Java does (RFC 2253), since ACLs hold that
// spelling. pkix knows other keywords, and re-encodes the values that it has none for.
func distinguishedName(der []byte) (string, error) {
	keywords := map[string]string{
		"2.5.4.3": "CN", "2.5.4.6": "C", "2.5.4.7": "L", "2.5.4.8": "ST", "2.5.4.9": "STREET", "2.5.4.10": "O", "2.5.4.11": "OU",
		"0.9.2342.19200300.100.1.25": "DC", "0.9.2342.19200300.100.1.1": "UID",
	}
	var sequence []relativeNameSET
	if _, err := asn1.Unmarshal(der, &sequence); err != nil {
		return "", fmt.Errorf("the certificate's subject: %w", err)
	}
	var names []string
	for _, relative := range slices.Backward(sequence) {
		var parts []string
		for _, attribute := range relative {
			var text string
			_, err := asn1.Unmarshal(attribute.Value.FullBytes, &text)
			if keyword := keywords[attribute.Type.String()]; keyword == "" {
				parts = append(parts, fmt.Sprintf("%s=#%x", attribute.Type, attribute.Value.FullBytes))
			} else if err != nil {
				parts = append(parts, fmt.Sprintf("%s=#%x", keyword, attribute.Value.FullBytes))
			} else {
				parts = append(parts, keyword+"="+escapeAttribute(text))
			}
		}
		names = append(names, strings.Join(parts, "+"))
	}
	return strings.Join(names, ","), nil
}

func escapeAttribute(text string) string {
	start, end := len(text)-len(strings.TrimLeft(text, " \r")), len(strings.TrimRight(text, " \r"))
	var escaped strings.Builder
	for i, r := range text {
		switch {
		case r == 0:
			escaped.WriteString(`\00`)
		case i < start || i >= end || strings.ContainsRune(`,=+<>#;"\`, r):
			escaped.WriteString(`\` + string(r))
		default:
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}
