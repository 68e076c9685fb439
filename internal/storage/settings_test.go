package storage

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// isolate gives a test a home of its own, and none of its runner's AWS or Hadoop variables.
func isolate(t testing.TB) (home string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") || name == "HADOOP_USER_NAME" {
			t.Setenv(name, "")
		}
	}
	home = t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	return home
}

func settingsOf(pairs ...string) *conf.Settings {
	settings := new(conf.Settings)
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		settings.Set(key, conf.Entry{Value: value, Source: conf.FromFlag})
	}
	return settings
}

func TestPathsOnTheDefaultFileSystem(t *testing.T) {
	root := filepath.Join(isolate(t), "dfs")
	t.Setenv("HADOOP_USER_NAME", "ada")
	for _, c := range [][3]string{
		{"hdfs://nn:9000", "/in", "hdfs://nn:9000/in"}, {"hdfs://nn:9000/", "in/../a b%20/", "hdfs://nn:9000/user/ada/a b%20"},
		{"hdfs://nn", "hdfs:///in", "hdfs://nn/in"}, {"hdfs://nn", "hdfs:/in", "hdfs://nn/in"}, {"hdfs://nn", ".", "hdfs://nn/user/ada"},
		{"hdfs://nn", "HDFS://other:1//a/./b", "hdfs://other:1/a/b"}, {"hdfs://nn", "-", "-"}, {"hdfs://nn", URI(root), root},
		{"s3a://bucket", "/in", "s3a://bucket/in"}, {"file:///", "s3://bucket", "s3://bucket/"}, {"file:///", "in", "in"},
		{URI(root), "/in", filepath.Join(root, "in")}, {URI(root), "in", filepath.Join(root, "user", "ada", "in")}, {URI(root), "/../../in", filepath.Join(root, "in")},
	} {
		_, got, err := Resolve(settingsOf("fs.defaultFS="+c[0], "fs.s3a.aws.credentials.provider=anonymous"), c[1])
		testkit.Equal(t, []any{got, err}, []any{c[2], nil})
	}
	testkit.Equal(t, testkit.Names(t, filepath.Join(root, "user")), []string{"ada"})

	for _, c := range [][3]string{
		{"", "hdfs:///in", "names no host"}, {"fs.defaultFS=nn:9000", "in", "want a URI"}, {"fs.defaultFS=viewfs://x", "in", "file:///"},
		{"hadoop.security.authentication=kerberos", "hdfs://nn/in", "Kerberos"}, {"dfs.nameservices=a,b", "hdfs://b/in", "dfs.ha.namenodes.b"},
		{"dfs.ha.namenodes.b=x", "hdfs://b/in", "dfs.namenode.rpc-address.b.x"}, {"", "s3a://localhost:9000/bucket", "fs.s3a.endpoint"},
		{"", "s3a://bucket/in", "no credentials"}, {"fs.s3a.access.key=id", "s3a://bucket/in", "only one is set"},
		{"fs.s3a.bucket.bucket.multipart.size=big", "s3a://bucket/in", "fs.s3a.bucket.bucket.multipart.size"},
		{"fs.s3a.encryption.algorithm=CSE-KMS", "s3a://bucket/in", "only AES256"}, {"fs.s3a.aws.credentials.provider=com.Own", "s3a://bucket/in", "com.Own is not supported"},
		{"", "s3a://id:hush/hush@bucket/in", "credentials"}, {"", "hdfs://ada:hush@nn/in", "credentials"}, {"fs.defaultFS=s3a://id:hush@bucket", "in", "credentials"},
		{"fs.s3a.endpoint=http://id:hush@host", "s3a://bucket/in", "endpoint"},
	} {
		_, _, err := Resolve(settingsOf(c[0]), c[1])
		if testkit.Fails(t, err, c[2]); strings.Contains(err.Error(), "hush") {
			t.Errorf("%v shows a secret", err)
		}
	}
}

func TestWhereCredentialsComeFrom(t *testing.T) {
	testkit.Files{
		".aws/credentials": "[default]\naws_access_key_id = file\naws_secret_access_key = a#b;c\n[work]\naws_access_key_id=work\naws_secret_access_key=w\naws_session_token=t\n",
		".aws/config":      "[default]\nregion = eu-west-1\ns3 =\n  addressing_style = path\n[profile work]\nendpoint_url = http://127.0.0.1:1\n[profile role]\nrole_arn = x\n",
	}.Write(t, isolate(t))
	describe := func(settings *conf.Settings) string {
		c, err := s3ConfigOf(settings, "bucket")
		if err != nil {
			return err.Error()
		}
		return fmt.Sprint(c.identity, c.region, c.endpoint)
	}
	has := func(want string, pairs ...string) {
		t.Helper()
		testkit.Fails(t, fmt.Errorf("%s", describe(settingsOf(pairs...))), want)
	}
	has("{file a#b;c   false}eu-west-1")
	for profile, want := range map[string]string{"work": "{work w t  false}http://127.0.0.1:1", "role": "export-credentials", "typo": `"typo"`} {
		t.Setenv("AWS_PROFILE", profile)
		has(want)
	}
	t.Setenv("AWS_PROFILE", "work")
	t.Setenv("AWS_ACCESS_KEY_ID", "env")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "e")
	has("{env e   false}")
	general := []string{"fs.s3a.access.key=all", "fs.s3a.secret.key=s", "fs.s3a.session.token=t", "fs.s3a.endpoint=127.0.0.1:2", "fs.s3a.bucket.other.endpoint=no"}
	has("{all s t  false}https://127.0.0.1:2", general...)
	has("{own o   false}", append(general, "fs.s3a.bucket.bucket.access.key=own", "fs.s3a.bucket.bucket.secret.key=o")...)
	has("{    true}", "fs.s3a.aws.credentials.provider=instance")

	// A job has what its client had, and of its node's nothing.
	delegated, err := Delegate(settingsOf("fs.s3a.aws.credentials.provider=environment"), []string{"s3a://bucket/in", "/local"})
	testkit.Must(t, err)
	t.Setenv("AWS_ACCESS_KEY_ID", "node")
	Seal(delegated)
	testkit.Equal(t, describe(delegated), "{env e   false}us-east-1http://127.0.0.1:1")
	_, err = s3ConfigOf(delegated, "other")
	testkit.Fails(t, err, "a node's are never used")
	t.Setenv(wire.DriverVariable, "application_1_0001")
	has("a node's are never used", "fs.s3a.aws.credentials.provider=environment,profile,instance")
}

func TestS3FindsItsRegionAndDistrustsAServerThatIgnoresRanges(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the profile's command is for a Unix shell")
	}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch signature := r.Header.Get("Authorization"); {
		case !strings.Contains(signature, "Credential=made/"):
			w.WriteHeader(http.StatusForbidden)
		case !strings.Contains(signature, "/eu-north-1/"):
			w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
			w.WriteHeader(http.StatusMovedPermanently)
		default:
			w.Header().Set("ETag", `"1"`)
			w.Header().Set("Last-Modified", "Sat, 02 Jan 2027 00:00:00 GMT")
			_, _ = io.WriteString(w, "warp")
		}
	}))
	defer server.Close()
	home := isolate(t)
	testkit.Files{
		"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		".aws/config": "[default]\nendpoint_url = " + server.URL + "\nca_bundle = " + filepath.Join(home, "ca.pem") +
			"\ncredential_process = echo '{\"Version\": 1, \"AccessKeyId\": \"made\", \"SecretAccessKey\": \"s\"}'\n",
	}.Write(t, home)
	fsys, path, err := Resolve(settingsOf(), "s3a://bucket/file")
	testkit.Must(t, err)
	file, err := fsys.Open(path)
	testkit.Must(t, err)
	_, err = file.ReadAt(make([]byte, 2), 2)
	testkit.Fails(t, err, "range")
	text, err := io.ReadAll(file)
	testkit.Equal(t, []any{string(text), err, file.Close()}, []any{"warp", nil, nil})
}

func FuzzRemoteURIs(f *testing.F) {
	isolate(f)
	f.Add("hdfs", "nn:8020", "a/../b//c%20")
	f.Add("S3A", "id:secret@bucket", "")
	settings := settingsOf("fs.defaultFS=hdfs://nn", "fs.s3a.aws.credentials.provider=anonymous", "fs.s3a.endpoint=http://127.0.0.1:1")
	f.Fuzz(func(t *testing.T, scheme, authority, name string) {
		fsys, path, err := Resolve(settings, scheme+"://"+authority+"/"+name)
		if err != nil || !IsRemote(path) {
			return
		}
		again, same, err := Resolve(settings, URI(path))
		if err != nil || again != fsys || same != path || Join(Dir(path), Base(path)) != path || !Contains(Dir(path), path) {
			t.Fatalf("%q came back as %q, %v", path, same, err)
		}
	})
}
