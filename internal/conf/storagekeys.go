package conf

import (
	"errors"
	"io/fs"
	"regexp"
	"strconv"
	"strings"
)

// The settings of HDFS and S3.
var (
	StorageTimeout = declare("bobbin.storage.timeout.ms", integer(1, 1<<31-1), "60000",
		"How long an HDFS or S3 server may stay silent before the connection is given up and the request tried again.")
	StorageRetry = declare("bobbin.storage.retry.ms", integer(0, 1<<31-1), "60000",
		"How long a request to HDFS or S3 is tried again, while it makes no progress.")

	HDFSUser = declare("bobbin.hdfs.user", word, "",
		"The user that HDFS is told of, and whose /user/NAME holds relative paths. If empty: HADOOP_USER_NAME, or with framework.name=yarn the token's user, or the OS user.")
	Authentication = declare("hadoop.security.authentication", word, "simple",
		"How HDFS learns who a user is. With any other value, such as kerberos, HDFS paths are refused.")
	HDFSReplication = declare("dfs.replication", orAuto(integer(1, 1<<15-1)), "auto",
		"The copies that HDFS keeps of a new file. auto is the namenode's default.")
	HDFSBlockSize = declare("dfs.blocksize", orAuto(byteSize(512, 1<<40)), "auto",
		"The block size of a new file on HDFS. auto is the namenode's default.", "dfs.block.size")
	HDFSByHostname = declare("dfs.client.use.datanode.hostname", boolean, "false",
		"Whether datanodes are reached by their host names, and not by the addresses that the namenode sees.")
	HDFSUmask = declare("fs.permissions.umask-mode", kind[fs.FileMode]{"octal, or such as u=rwx,g=rx,o=", parseUmask}, "022",
		"The umask of new files and folders on HDFS.")

	S3Endpoint = declare("fs.s3a.endpoint", word, "",
		"The S3 server, as a URL or host:port. If empty: AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL, the profile's endpoint_url, or AWS. Each fs.s3a.X may be given for one bucket as fs.s3a.bucket.NAME.X.")
	S3Region = declare("fs.s3a.endpoint.region", word, "",
		"The bucket's region. If empty: AWS_REGION, AWS_DEFAULT_REGION, the profile's region, or what the server says.")
	S3TLS = declare("fs.s3a.connection.ssl.enabled", boolean, "true",
		"Whether an endpoint that names no scheme is reached by HTTPS.")
	S3Authorities = declare("fs.s3a.ssl.certificates", text, "",
		"The certificate authorities that vouch for the endpoint, as PEM text. If empty: those in the file AWS_CA_BUNDLE or the profile's ca_bundle, or the system's.")
	S3PathStyle = declare("fs.s3a.path.style.access", boolean, "false",
		"Whether a bucket on AWS is named in the path, and not in the host name. On other servers it is anyway.")
	S3AccessKey = declare("fs.s3a.access.key", secret, "",
		"The ID of the access key. If empty: AWS_ACCESS_KEY_ID, or the profile's.")
	S3SecretKey = declare("fs.s3a.secret.key", secret, "", "The secret that goes with fs.s3a.access.key.")
	S3Token     = declare("fs.s3a.session.token", secret, "", "The token that goes with a temporary fs.s3a.access.key.")
	S3Providers = declare("fs.s3a.aws.credentials.provider", list, "",
		"Where credentials are sought, in order: settings, environment, profile, instance or anonymous, or Hadoop's classes for them. If empty, the first three.")
	S3Encryption = declare("fs.s3a.encryption.algorithm", word, "",
		"How the server encrypts new files: AES256 or SSE-KMS. If empty, as the bucket says.", "fs.s3a.server-side-encryption-algorithm")
	S3EncryptionKey = declare("fs.s3a.encryption.key", secret, "", "The ID of the key for SSE-KMS.", "fs.s3a.server-side-encryption.key")
	S3PartSize      = declare("fs.s3a.multipart.size", byteSize(1, 5<<30), "16M",
		"The size of each piece of an upload, at least 5M. It doubles after each 1,000 pieces.")
	S3AheadSize = declare("fs.s3a.prefetch.block.size", byteSize(1<<10, 1<<30), "4M",
		"The size of each range that is fetched ahead of a mapper.")
	S3AheadCount = declare("fs.s3a.prefetch.block.count", integer(1, 256), "4",
		"How many such ranges each mapper may have in memory.")
)

// S3BucketKey returns the name under which an fs.s3a key is given for one bucket.
func S3BucketKey(bucket, key string) string {
	return "fs.s3a.bucket." + bucket + "." + strings.TrimPrefix(key, "fs.s3a.")
}

// ForBucket returns the settings with a bucket's own fs.s3a keys in place of the general ones.
func (s *Settings) ForBucket(bucket string) (*Settings, error) {
	own := s.Clone()
	if _, ok := s.entries[S3BucketKey(bucket, S3AccessKey.Name)]; ok { // a token is good for one key alone
		delete(own.entries, S3Token.Name)
	}
	for key, entry := range s.entries {
		rest, ok := strings.CutPrefix(key, S3BucketKey(bucket, ""))
		if d := declarations[Canonical("fs.s3a."+rest)]; ok && d != nil {
			entry.Value, _ = s.Lookup(key)
			if err := d.check(entry.Value); err != nil {
				return nil, s.Invalid(key, err)
			}
			entry.Literal = true
			own.Set(d.Name, entry)
		}
	}
	return own, nil
}

var umaskClause = regexp.MustCompile(`^([ugoa]+)=([rwx]*)$`)

func parseUmask(s string) (fs.FileMode, error) {
	if n, err := strconv.ParseUint(strings.TrimSpace(s), 8, 9); err == nil {
		return fs.FileMode(n), nil
	}
	var allowed fs.FileMode
	bits := map[rune]fs.FileMode{'u': 0o700, 'g': 0o070, 'o': 0o007, 'a': 0o777, 'r': 0o444, 'w': 0o222, 'x': 0o111}
	for clause := range strings.SplitSeq(s, ",") {
		match := umaskClause.FindStringSubmatch(strings.TrimSpace(clause))
		if match == nil {
			return 0, errors.New("want a umask, such as 022 or u=rwx,g=rx,o=")
		}
		for _, who := range match[1] {
			for _, what := range match[2] {
				allowed |= bits[who] & bits[what]
			}
		}
	}
	return fs.ModePerm &^ allowed, nil
}
