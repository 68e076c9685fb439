// Package configs holds the files that "bobbin init" and "bobbin cluster start" write for Prometheus.
package configs

import (
	"bytes"
	_ "embed"
	"text/template"
)

// Alerts is the file of alerting rules.
//
//go:embed prometheus/alerts.yml
var Alerts []byte

//go:embed prometheus/prometheus.yml.tmpl
var prometheus string

// Prometheus returns the settings that scrape a cluster, given its resource managers' web addresses.
func Prometheus(scheme string, managers []string) []byte {
	var text bytes.Buffer
	// The template is fixed, and a buffer takes every write.
	_ = template.Must(template.New("").Parse(prometheus)).Execute(&text, map[string]any{"Scheme": scheme, "Managers": managers})
	return text.Bytes()
}
