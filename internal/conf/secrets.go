package conf

import (
	"regexp"
	"slices"
	"strings"
)

// secret is the kind of a declared key that holds a credential.
var secret = kind[string]{"a secret", word.parse}

var (
	sensitive         = regexp.MustCompile(`(?i)secret|password|passwd|token$|credential$|\.key$|oauth`)
	sensitiveVariable = regexp.MustCompile(`(?i)secret|passw|passphrase|credential|token(_|$)|(^|_)(api|access|private)?key(_|$)|(^|_)(auth|pass|pat)(_|$)|_pwd$`)
	// variableKey matches the key that -cmdenv sets, and the inside of ${env.NAME}.
	variableKey = regexp.MustCompile(`^(?:stream\.)?env\.(\w+)`)
	// assignment matches the start of each variable in a list of them.
	assignment = regexp.MustCompile(`(?:^|[\s,])(\w+)=`)
	// login matches a URI with a password, which in S3's may hold slashes.
	login = regexp.MustCompile(`(?i)\bs3[an]?://[^\s/:,]*:|://[^\s/:@]*:[^\s/]*@`)
)

// HasLogin reports whether text holds a URI with a password in it.
func HasLogin(text string) bool { return strings.Contains(text, "://") && login.MatchString(text) }

// Sensitive reports whether a key is, or looks like, one for a credential, such
// as a real Hadoop's site files hold.
func Sensitive(key string) bool {
	if d, declared := declarations[Canonical(key)]; declared {
		return d.Accepts == secret.accepts
	}
	match := variableKey.FindStringSubmatch(key)
	return sensitive.MatchString(key) || match != nil && SensitiveVariable(match[1])
}

// SensitiveVariable reports whether an environment variable is named like a credential.
func SensitiveVariable(name string) bool { return sensitiveVariable.MatchString(name) }

// listsCredential reports whether a setting gives scripts a list of variables, one of which is a credential.
func listsCredential(key, value string) bool {
	return slices.Contains([]string{AddedEnv.Name, MapEnv.Name, ReduceEnv.Name, childEnv.Name}, key) &&
		slices.ContainsFunc(assignment.FindAllStringSubmatch(value, -1), func(match []string) bool { return SensitiveVariable(match[1]) })
}

// HoldsSecret is IsSecret for a setting that stands alone.
func HoldsSecret(key, value string) bool {
	var s Settings
	s.Set(key, Entry{Value: value})
	return s.IsSecret(key)
}

// IsSecret reports whether a setting's value may hold a credential: by its key, by
// a variable that it refers to or sets, or by a URI in it.
func (s *Settings) IsSecret(key string) bool {
	value, _ := s.Lookup(key)
	return listsCredential(Canonical(key), value) || s.isSecret(key, map[string]bool{})
}

// IsSiteCredential reports whether a setting is a secret that a site file holds for
// other programs than jobs. A list of variables for scripts is meant for jobs.
func (s *Settings) IsSiteCredential(key string) bool {
	entry, _ := s.Entry(key)
	return entry.Shared && s.isSecret(key, map[string]bool{})
}

func (s *Settings) isSecret(key string, seen map[string]bool) bool {
	entry, _ := s.Entry(key)
	if value, _ := s.Lookup(key); entry.Secret || Sensitive(key) || HasLogin(value) {
		return true
	}
	seen[key] = true
	if !entry.Literal && strings.Contains(entry.Value, "${") {
		for _, reference := range variable.FindAllString(entry.Value, -1) {
			if name := reference[2 : len(reference)-1]; !seen[name] && s.isSecret(name, seen) {
				return true
			}
		}
	}
	return false
}

// Redacted is shown in place of a secret.
const Redacted = "<redacted>"

// Shown returns a setting's value as it may be displayed.
func (s *Settings) Shown(key string) string {
	value, _ := s.Lookup(key)
	if value != "" && s.IsSecret(key) {
		return Redacted
	}
	return value
}
