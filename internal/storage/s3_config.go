package storage

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"gopkg.in/ini.v1"

	"github.com/bobbin-mr/bobbin/internal/conf"
)

// An s3Config is all that tells one S3 client from another.
type s3Config struct {
	limits
	bucket string
	// endpoint is a URL, or empty for AWS.
	endpoint, region, authorities string
	pathStyle                     bool
	identity
	encryption, encryptionKey string
	partSize, aheadSize       int64
	aheadCount                int
	spool                     string
}

// An identity is keys, or else the way to get them. The zero value is anonymous.
type identity struct {
	accessKey, secretKey, token string
	// process is a profile's credential_process.
	process string
	// instance has the machine's role asked for.
	instance bool
}

const minPartSize = 5 << 20

func s3ConfigOf(general *conf.Settings, bucket string) (c s3Config, err error) {
	settings, err := general.ForBucket(bucket)
	if err != nil {
		return c, err
	}
	aws, err := loadAWS(settings)
	if err != nil {
		return c, err
	}
	c = s3Config{
		limits: limitsOf(settings), bucket: bucket, pathStyle: conf.S3PathStyle.Get(settings), authorities: conf.S3Authorities.Get(settings),
		region:     cmp.Or(conf.S3Region.Get(settings), aws.env("AWS_REGION"), aws.env("AWS_DEFAULT_REGION"), aws.profile["region"]),
		encryption: strings.ToUpper(conf.S3Encryption.Get(settings)), encryptionKey: conf.S3EncryptionKey.Get(settings),
		partSize: max(conf.S3PartSize.Get(settings), minPartSize), aheadSize: conf.S3AheadSize.Get(settings), aheadCount: conf.S3AheadCount.Get(settings),
		spool: conf.ScratchFolders(settings)[0],
	}
	if isSealed(settings) {
		c.spool = "."
	}
	if c.encryption != "" && c.encryption != "AES256" && c.encryption != "SSE-KMS" {
		return c, settings.Invalid(conf.S3Encryption.Name, errors.New("only AES256 and SSE-KMS are supported"))
	}
	if file := cmp.Or(aws.env("AWS_CA_BUNDLE"), aws.profile["ca_bundle"]); c.authorities == "" && file != "" {
		text, err := os.ReadFile(file)
		if c.authorities = string(text); err != nil {
			return c, fmt.Errorf("the certificates that AWS_CA_BUNDLE or ca_bundle names: %w", err)
		}
	}
	endpoint := cmp.Or(conf.S3Endpoint.Get(settings), aws.env("AWS_ENDPOINT_URL_S3"), aws.env("AWS_ENDPOINT_URL"), aws.profile["endpoint_url"])
	if c.endpoint, err = endpointURL(endpoint, conf.S3TLS.Get(settings)); err != nil {
		return c, err
	}
	c.identity, err = aws.identify(settings)
	return c, err
}

func endpointURL(typed string, secure bool) (string, error) {
	if typed == "" {
		return "", nil
	}
	if !strings.Contains(typed, "://") {
		typed = map[bool]string{true: "https://", false: "http://"}[secure] + typed
	}
	u, err := url.Parse(typed)
	if strings.Contains(typed, "@") {
		typed = conf.Redacted
	}
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || strings.Trim(u.Path, "/") != "" || u.RawQuery != "" {
		return "", fmt.Errorf("the S3 endpoint %q, from %s, AWS_ENDPOINT_URL or the profile, is not of the form https://host:port", typed, conf.S3Endpoint.Name)
	}
	return u.Scheme + "://" + u.Host, nil
}

// awsSetup is what a user has set up for AWS's own tools.
type awsSetup struct {
	env     func(string) string
	name    string
	profile map[string]string
}

// loadAWS finds nothing in a cluster's container, where all that there is belongs to the node.
func loadAWS(settings *conf.Settings) (awsSetup, error) {
	if onNode(settings) {
		return awsSetup{env: func(string) string { return "" }}, nil
	}
	aws := awsSetup{env: os.Getenv, name: cmp.Or(os.Getenv("AWS_PROFILE"), "default"), profile: map[string]string{}}
	home, _ := os.UserHomeDir() // without one, only the variables name files
	found := false
	for _, file := range []struct{ variable, name, section string }{
		{"AWS_CONFIG_FILE", "config", "profile " + aws.name},
		{"AWS_SHARED_CREDENTIALS_FILE", "credentials", aws.name},
	} {
		path := os.Getenv(file.variable)
		if path == "" && home != "" {
			path = filepath.Join(home, ".aws", file.name)
		}
		text, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return aws, fmt.Errorf("reading AWS's settings: %w", err)
		}
		parsed, err := ini.LoadSources(ini.LoadOptions{AllowNestedValues: true, SpaceBeforeInlineComment: true, IgnoreContinuation: true, PreserveSurroundedQuote: true}, text)
		if err != nil { // its message would quote the line, which may be a secret
			return aws, fmt.Errorf("%s is malformed: want lines of [profile] and of key = value", path)
		}
		for _, section := range parsed.Sections() {
			if section.Name() == file.section || section.Name() == "default" && aws.name == "default" {
				found = true
				for _, key := range section.Keys() {
					aws.profile[strings.ToLower(key.Name())] = key.Value()
				}
			}
		}
	}
	if !found && aws.name != "default" {
		return aws, fmt.Errorf("AWS_PROFILE names %q, which is in neither AWS's config file nor its credentials file", aws.name)
	}
	return aws, nil
}

// providers maps the names of sources of credentials, and the starts of Hadoop's and AWS's classes for them.
var providers = [][2]string{
	{"settings", "settings"}, {"simpleaws", "settings"}, {"temporaryaws", "settings"}, {"environment", "environment"}, {"profile", "profile"},
	{"instance", "instance"}, {"iaminstance", "instance"}, {"container", "instance"}, {"ec2container", "instance"}, {"webidentity", "instance"},
	{"anonymous", "anonymous"}, {"default", "environment profile"},
}

func sourcesOf(settings *conf.Settings) (sources []string, err error) {
	for _, class := range conf.S3Providers.Get(settings) {
		name, before := strings.ToLower(class[strings.LastIndex(class, ".")+1:]), len(sources)
		for _, provider := range providers {
			if strings.HasPrefix(name, provider[0]) {
				sources = append(sources, strings.Fields(provider[1])...)
			}
		}
		if len(sources) == before {
			return nil, settings.Invalid(conf.S3Providers.Name, fmt.Errorf("%s is not supported; want settings, environment, profile, instance or anonymous", class))
		}
	}
	if len(sources) == 0 {
		sources = []string{"settings", "environment", "profile"}
	}
	return sources, nil
}

// identify returns the first identity that the sources have.
func (aws awsSetup) identify(settings *conf.Settings) (id identity, err error) {
	sources, err := sourcesOf(settings)
	if err != nil {
		return id, err
	}
	for _, source := range sources {
		var names string
		switch source {
		case "anonymous":
			return id, nil
		case "instance":
			id.instance = !onNode(settings)
		case "settings":
			id = identity{accessKey: conf.S3AccessKey.Get(settings), secretKey: conf.S3SecretKey.Get(settings), token: conf.S3Token.Get(settings)}
			names = conf.S3AccessKey.Name + " and " + conf.S3SecretKey.Name
		case "environment":
			id = identity{accessKey: aws.env("AWS_ACCESS_KEY_ID"), secretKey: aws.env("AWS_SECRET_ACCESS_KEY"), token: aws.env("AWS_SESSION_TOKEN")}
			names = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
		case "profile":
			p := aws.profile
			if p["role_arn"] != "" || p["sso_session"] != "" || p["sso_start_url"] != "" {
				return id, fmt.Errorf("the AWS profile %s takes on a role or signs in, which Bobbin does not do; run: eval $(aws configure export-credentials --format env)", aws.name)
			}
			if id = (identity{accessKey: p["aws_access_key_id"], secretKey: p["aws_secret_access_key"], token: p["aws_session_token"]}); id.accessKey == "" {
				id.process = p["credential_process"]
			}
			names = "aws_access_key_id and aws_secret_access_key, in the AWS profile " + aws.name
		}
		switch {
		case (id.accessKey == "") != (id.secretKey == ""):
			return id, fmt.Errorf("only one is set of %s", names)
		case id.accessKey != "" || id.process != "" || id.instance:
			return id, nil
		}
		id = identity{}
	}
	if onNode(settings) {
		return id, fmt.Errorf("the job has no credentials for this bucket, and a node's are never used; submit it with %s and %s", conf.S3AccessKey.Name, conf.S3SecretKey.Name)
	}
	return id, fmt.Errorf("there are no credentials for S3; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or %s and %s, or run \"aws configure\"; "+
		"or set %s to anonymous for a public bucket, or to instance for this machine's role", conf.S3AccessKey.Name, conf.S3SecretKey.Name, conf.S3Providers.Name)
}
