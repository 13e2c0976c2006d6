package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// An Environment is what a process's variables say to a broker. It holds
// secrets, so it must not be printed.
type Environment struct {
	// Dialect is empty unless the variables are plainly a broker's. Then no
	// image's defaults apply, and no variable is read that a client may have.
	Dialect Dialect
	// InImage is true in Ottla's own image.
	InImage bool
	// Settings have their variable as their origin. A later one outranks an earlier one.
	Settings []Setting
	// Topics are NAME[:PARTITIONS[:REPLICAS[:CLEANUP.POLICY]]], from TopicsVariable.
	Topics         []string
	TopicsVariable string

	variables variables
	unused    []Finding // the variables that give no setting
	warnings  []string
}

// hookVariables hold shell commands for wurstmeister's image.
var hookVariables = []string{"HOSTNAME_COMMAND", "PORT_COMMAND", "BROKER_ID_COMMAND", "RACK_COMMAND", "CUSTOM_INIT_SCRIPT"}

// scriptVariables, after KAFKA_, are for the JVM and the images' scripts.
var scriptVariables = []string{
	"*OPTS", "JMX_*", "LOG4J_*", "TOOLS_*", "GC_*", "CUB_*", "REST_*", "HOME", "VERSION", "DEBUG", "DATA_DIRS",
	"ENABLE_KRAFT", "*_DIR", "CONF_FILE", "DAEMON_*", "ZOOKEEPER_PROTOCOL", "ZOOKEEPER_USER", "ZOOKEEPER_PASSWORD", "ZOOKEEPER_TLS_*",
}

// imageVariables, after KAFKA_, give their settings in a roundabout way.
var imageVariables = []string{
	"OPTS", "CREATE_TOPICS", "CREATE_TOPICS_SEPARATOR", "CLUSTER_ID", "KRAFT_CLUSTER_ID", "SSL_*STORE_FILENAME", "SSL_*_CREDENTIALS",
	"CLIENT_USERS", "CLIENT_PASSWORDS", "BROKER_USER", "BROKER_PASSWORD", "INTER_BROKER_USER", "INTER_BROKER_PASSWORD",
	"CERTIFICATE_PASSWORD", "TLS_TYPE", "TLS_CLIENT_AUTH", "CONTROLLER_USER", "CONTROLLER_PASSWORD",
	"CLIENT_PASSWORDS_FILE", "INTER_BROKER_PASSWORD_FILE", "CONTROLLER_PASSWORD_FILE", "CERTIFICATE_PASSWORD_FILE",
}

// clientsSettings are a broker's that clients and their scripts have under the same name.
var clientsSettings = []string{
	"ssl.*", "sasl.jaas.config", "sasl.login.*", "sasl.oauthbearer.*", JAASFileKey, "compression.*", "fetch.max.bytes",
	"message.max.bytes", "connections.max.idle.ms", "*host.name", "port", "advertised.port", "log.dir",
}

// guardSettings keep clients out, so a broker must not start as if they were not there.
var guardSettings = []string{"authorizer.class.name", "*ssl.client.auth"}

var debeziumSettings = map[string]string{
	"ZOOKEEPER_CONNECT": "zookeeper.connect", "BROKER_ID": "broker.id", "NODE_ID": "node.id", "HOST_NAME": "host.name",
	"PORT": "port", "ADVERTISED_HOST_NAME": "advertised.host.name", "ADVERTISED_PORT": "advertised.port",
}

var (
	// serviceLink matches NAME=VALUE as Kubernetes and Docker's links inject it for each service.
	serviceLink = regexp.MustCompile(`^\w+(_PORT=(tcp|udp|sctp)://|_PORT_\d+_(TCP|UDP|SCTP)\w*=|_SERVICE_(HOST|PORT\w*)=)`)
	placeholder = regexp.MustCompile(`_\{\w+_COMMAND\}`)
)

// ReadEnvironment turns variables into settings. It reads no file, and leaves
// the image's defaults, and all validation, to Flags.Load.
func ReadEnvironment(all map[string]string) Environment {
	v := variables{}
	for name, value := range all {
		if value = strings.TrimSpace(value); !serviceLink.MatchString(name + "=" + value) {
			v[name] = value
		}
	}
	e := Environment{variables: v, InImage: strings.EqualFold(v[imageVariable], "true")}
	if name := v[dialectVariable]; name != "" {
		if e.Dialect = dialectsByName[strings.ToLower(name)]; e.Dialect == "" {
			e.skip(dialectVariable, Refused, "must be confluent, apache, bitnami, wurstmeister or debezium")
		}
	} else if e.InImage || v.describeBroker() {
		e.Dialect = v.guessDialect()
	}
	for _, name := range v.names() {
		if rest, ok := strings.CutPrefix(name, bitnamiPrefix); ok {
			e.add(Bitnami.keyOf(rest), name)
		} else if key := debeziumSettings[name]; key != "" && e.Dialect == Debezium {
			e.add(key, name)
		} else if slices.Contains(hookVariables, name) && v[name] != "" && e.Dialect != "" {
			e.skip(name, Refused, "is a shell command, which only the image's entry script runs; unset it, and give the value itself")
		}
	}
	for _, name := range v.names() { // second, as Bitnami's aliases outrank the full names
		if rest, ok := strings.CutPrefix(name, plainPrefix); ok && !strings.HasPrefix(name, bitnamiPrefix) {
			e.addPlain(name, rest)
		}
	}
	if v[dataDirVariable] != "" {
		e.add("log.dirs", dataDirVariable)
	}
	e.readTopics()
	return e
}

func (e *Environment) addPlain(name, rest string) {
	key := e.Dialect.keyOf(rest)
	switch declared := definitionOf(key) != nil; {
	case rest == "OPTS" && jaasFile(e.variables[name]) != "", rest == "CREATE_TOPICS" && e.readsTopics():
	case e.Dialect == "" && (!declared || matches(key, clientsSettings...) && !matches(key, guardSettings...)):
		e.skip(name, Ignored, "may be meant for a client, as the environment is not plainly a broker's")
	case rest != "OPTS" && matches(rest, imageVariables...):
	case matches(rest, scriptVariables...) && (!declared || key == "log.dir" && e.Dialect == Bitnami):
		e.skip(name, Ignored, "is for the JVM or the image's scripts")
	case e.Dialect == Bitnami && bitnamiRenames[rest] != "":
		e.add(bitnamiRenames[rest], name)
	case e.Dialect == Bitnami && declared && e.variables.hasPrefix(bitnamiPrefix) && !matches(key, bitnamiAliases...):
		if matches(key, guardSettings...) && e.variables[bitnamiPrefix+rest] == "" && !matches(e.variables[name], "", "none") {
			e.skip(name, Refused, "asks for security, which Bitnami's image would leave off; write "+bitnamiPrefix+rest+", or unset it")
			return
		}
		note := "is ignored, as by Bitnami's image; write " + bitnamiPrefix + rest
		e.skip(name, Ignored, note)
		e.warnings = append(e.warnings, name+": "+note)
	default:
		e.add(key, name)
	}
}

func (e *Environment) add(key, name string) {
	value := e.variables[name]
	switch hook := placeholder.FindString(value); {
	case hook != "":
		e.skip(name, Refused, "holds the placeholder "+hook+", which only the image's entry script fills in; give the value itself")
	case value == "" && !strings.HasSuffix(key, "ssl.endpoint.identification.algorithm"): // what Compose makes of an unset ${VAR}
		e.skip(name, Ignored, "is empty")
	default:
		e.Settings = append(e.Settings, Setting{key, value, name})
	}
}

func (e *Environment) skip(name string, verdict Verdict, note string) {
	e.unused = append(e.unused, Finding{Key: name, Origin: "environment", Verdict: verdict, Note: note})
}

func (e *Environment) readsTopics() bool {
	return e.Dialect != "" || e.variables.listsTopics("KAFKA_CREATE_TOPICS")
}

func (e *Environment) readTopics() {
	if !e.readsTopics() {
		return
	}
	e.TopicsVariable = "KAFKA_CREATE_TOPICS"
	if e.Dialect == Debezium && e.variables["CREATE_TOPICS"] != "" {
		e.TopicsVariable = "CREATE_TOPICS"
	}
	list, separator := e.variables[e.TopicsVariable], ","
	if custom, ok := e.variables["KAFKA_CREATE_TOPICS_SEPARATOR"]; ok && !strings.Contains(custom, `\n`) {
		separator = cmp.Or(custom, separator)
	} else if ok { // the image's own example is $'\n'
		separator = "\n"
	}
	e.Topics = strings.Fields(strings.ReplaceAll(list, separator, " "))
}
