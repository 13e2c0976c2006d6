package main

import (
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/config"
)

// printReady uses one write, so that a script that has seen the first line can
// read the rest.
func printReady(w io.Writer, brokers []*broker.Broker, dataDir, consoleURL string) {
	listeners := brokers[0].Addresses()
	addresses := func(listener int) string {
		var all []string
		for _, b := range brokers {
			all = append(all, b.Addresses()[listener].Advertised)
		}
		return strings.Join(all, ",")
	}
	text := fmt.Sprintf("Ottla is ready: controller %d\n", brokers[0].Config().NodeID)
	if len(listeners) > 0 {
		text = "Ottla is ready: bootstrap.servers=" + addresses(0) + "\n"
	}
	if len(listeners) > 1 {
		for i, a := range listeners {
			text += "Listener " + a.Listener + ": " + addresses(i) + "\n"
		}
	}
	text += "Data directory: " + dataDir + "\n"
	if consoleURL != "" {
		text += "Console: " + consoleURL + "\n"
	}
	for _, a := range listeners {
		if settings := clientSettings(brokers[0].Config().Security.Listeners[a.Listener], dataDir); settings != "" && len(listeners) > 1 {
			text += "Client settings for " + a.Listener + ":\n" + settings
		} else if settings != "" {
			text += "Client settings:\n" + settings
		}
	}
	_, _ = io.WriteString(w, text) // the broker serves without a reader too
}

// printKafkasReadyLines prints what the Testcontainers modules wait for in a container's log.
func printKafkasReadyLines(w io.Writer, id int32) {
	_, _ = fmt.Fprintf(w, "Transitioning from RECOVERY to RUNNING\n[KafkaServer id=%d] started\nKafka Server started\n", id)
}

// clientSettings are for Java and then for librdkafka, with a placeholder for the password.
func clientSettings(security config.ListenerSecurity, dataDir string) string {
	if security.TLS == nil && security.SASL == nil {
		return ""
	}
	java, librdkafka := []string{"security.protocol=" + security.Protocol()}, []string{"security.protocol=" + security.Protocol()}
	if security.TLS != nil && security.TLS.Local {
		authority := filepath.ToSlash(filepath.Join(dataDir, tlsFolder, authorityFile))
		java = append(java, "ssl.truststore.type=PEM", "ssl.truststore.location="+authority)
		librdkafka = append(librdkafka, "ssl.ca.location="+authority)
	}
	if security.SASL != nil {
		m := security.SASL.Mechanisms[0]
		java, librdkafka = append(java, "sasl.mechanism="+m.Name), append(librdkafka, "sasl.mechanism="+m.Name)
		if m.Name != config.OAuthBearer {
			user := soleUser(m)
			java = append(java, "sasl.jaas.config="+config.LoginModule(m.Name)+` required username="`+user+`" password="PASSWORD";`)
			librdkafka = append(librdkafka, "sasl.username="+user, "sasl.password=PASSWORD")
		}
	}
	const indent = "\n    "
	return "  Java:" + indent + strings.Join(java, indent) + "\n  librdkafka and kcat:" + indent + strings.Join(librdkafka, indent) + "\n"
}

var needsNoEscape = regexp.MustCompile(`^[\w.@-]+$`)

// soleUser returns a placeholder unless there is only one.
func soleUser(m config.Mechanism) string {
	for user := range m.Passwords {
		if len(m.Passwords) == 1 && needsNoEscape.MatchString(user) {
			return user
		}
	}
	return "NAME"
}
