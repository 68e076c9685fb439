package storage

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/encrypt"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/bobbin-mr/bobbin/internal/conf"
)

// S3 is one bucket. A folder is a prefix that some key has, which for an empty
// one is the key that ends in its slash. So a file needs no folder to be made in.
type S3 struct {
	config     s3Config
	link       link
	heads      heads
	ahead      prefetcher
	options    minio.Options
	encryption encrypt.ServerSide
	// client is replaced if the bucket turns out to be in another region.
	client atomic.Pointer[regionalClient]
}

type regionalClient struct {
	minio.Core
	region string
}

// requestsAtOnce is how many small requests an operation on many keys has under way.
const requestsAtOnce = 32

func openS3(settings *conf.Settings, bucket string) (*S3, error) {
	if err := s3utils.CheckValidBucketName(bucket); err != nil {
		return nil, fmt.Errorf("%q is not a bucket's name: %w; the server goes in %s or AWS_ENDPOINT_URL", bucket, err, conf.S3Endpoint.Name)
	}
	config, err := s3ConfigOf(settings, bucket)
	if err != nil {
		return nil, err
	}
	return shared(config, func() (*S3, error) { return newS3(config) })
}

func newS3(config s3Config) (s *S3, err error) {
	s = &S3{config: config, link: link{limits: config.limits}, ahead: prefetcher{size: config.aheadSize, count: config.aheadCount}}
	// With a dialler of its own a transport keeps to HTTP/1.1, whose connections fetch side by side.
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: s.link.dial, MaxIdleConnsPerHost: 2 * requestsAtOnce, IdleConnTimeout: 15 * time.Second,
		DisableCompression: true, TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12}, WriteBufferSize: 64 << 10,
	}
	if config.authorities != "" {
		if transport.TLSClientConfig.RootCAs = x509.NewCertPool(); !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(config.authorities)) {
			return nil, fmt.Errorf("there is no PEM certificate in %s, or in the file that AWS_CA_BUNDLE or ca_bundle names", conf.S3Authorities.Name)
		}
	}
	s.options = minio.Options{Creds: config.credentials(), Secure: !strings.HasPrefix(config.endpoint, "http://"), Transport: transport, MaxRetries: 1}
	if config.pathStyle {
		s.options.BucketLookup = minio.BucketLookupPath
	}
	switch config.encryption {
	case "AES256":
		s.encryption = encrypt.NewSSE()
	case "SSE-KMS":
		s.encryption, _ = encrypt.NewSSEKMS(config.encryptionKey, nil) // only a context can be wrong
	}
	return s, s.moveTo(cmp.Or(config.region, "us-east-1"))
}

func (s *S3) moveTo(region string) error {
	options := s.options
	options.Region = region
	_, host, _ := strings.Cut(s.config.endpoint, "://")
	core, err := minio.NewCore(cmp.Or(host, "s3.amazonaws.com"), &options)
	if err != nil {
		return fmt.Errorf("the S3 endpoint %s: %w", s.config.endpoint, err)
	}
	s.client.Store(&regionalClient{*core, region})
	return nil
}

func (id identity) credentials() *credentials.Credentials {
	switch {
	case id.instance:
		return credentials.New(refusing{&credentials.IAM{Client: &http.Client{Timeout: dialTimeout, Transport: new(http.Transport)}}})
	case id.process != "":
		return credentials.New(refusing{&processProvider{command: id.process}})
	}
	return credentials.NewStaticV4(id.accessKey, id.secretKey, id.token)
}

// refusing keeps a failure to get credentials from passing for one of the network.
type refusing struct{ credentials.Provider }

func (r refusing) RetrieveWithCredContext(c *credentials.CredContext) (credentials.Value, error) {
	value, err := r.Provider.RetrieveWithCredContext(c)
	if err != nil {
		err = refusal{fmt.Errorf("getting credentials for S3: %w", err)}
	}
	return value, err
}

// A processProvider runs a profile's credential_process.
type processProvider struct {
	credentials.Expiry
	command string
}

func (p *processProvider) Retrieve() (credentials.Value, error) {
	return p.RetrieveWithCredContext(nil)
}

func (p *processProvider) RetrieveWithCredContext(*credentials.CredContext) (credentials.Value, error) {
	cmd := exec.Command("sh", "-c", p.command)
	if runtime.GOOS == "windows" {
		cmd = exec.Command("cmd", "/C", p.command)
	}
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	var keys struct {
		AccessKeyID, SecretAccessKey, SessionToken string
		Expiration                                 time.Time
	}
	if err == nil && (json.Unmarshal(out, &keys) != nil || keys.AccessKeyID == "" || keys.SecretAccessKey == "") {
		err = errors.New("it printed no JSON with AccessKeyId and SecretAccessKey")
	}
	if err != nil {
		return credentials.Value{}, fmt.Errorf("the profile's credential_process: %w", err)
	}
	p.SetExpiration(cmp.Or(keys.Expiration, time.Now().AddDate(1, 0, 0)), credentials.DefaultExpiryWindow)
	return credentials.Value{AccessKeyID: keys.AccessKeyID, SecretAccessKey: keys.SecretAccessKey, SessionToken: keys.SessionToken, SignerType: credentials.SignatureV4}, nil
}

// keyOf returns a path's key, which is empty for the bucket itself.
func keyOf(path string) string { return within(path)[1:] }

// try makes one try at a request.
func (s *S3) try(do func(minio.Core) error) error {
	client := s.client.Load()
	err := do(client.Core)
	response, answered := errors.AsType[minio.ErrorResponse](err)
	if err == nil || answered {
		s.link.answered.Store(true)
	}
	if answered && response.Region != "" && response.Region != client.region && (response.StatusCode == http.StatusMovedPermanently || response.StatusCode == http.StatusBadRequest) {
		if err := s.moveTo(response.Region); err != nil {
			return err
		}
		err = do(s.client.Load().Core)
	}
	return s.explain(err)
}

// call does something to a path's key, and tries again after a passing failure.
func (s *S3) call(op, path string, do func(ctx context.Context, c minio.Core, key string) error) error {
	ctx := context.Background()
	err := s.link.persist(ctx, func() error {
		return s.try(func(c minio.Core) error { return do(ctx, c, keyOf(path)) })
	})
	return pathError(op, path, err)
}

// An s3Error is what a server said, and what that means for a file system.
type s3Error struct {
	text    string
	meaning error
}

func (e s3Error) Error() string { return e.text }
func (e s3Error) Unwrap() error { return e.meaning }

var errPrecondition = errors.New("a condition of the request does not hold")

// explain turns the library's errors into those of an FS.
func (s *S3) explain(err error) error {
	if own, ok := errors.AsType[refusal](err); ok {
		return own.error
	}
	server := cmp.Or(s.config.endpoint, "AWS")
	response, answered := errors.AsType[minio.ErrorResponse](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case err == nil || errors.Is(err, context.Canceled):
		return err
	case untrusted:
		return fmt.Errorf("%w; name its authority's certificate in AWS_CA_BUNDLE", err)
	case errors.Is(err, http.ErrSchemeMismatch):
		return fmt.Errorf("the S3 server at %s speaks plain HTTP; start its endpoint with http://", server)
	case !answered:
		return transient{fmt.Errorf("the S3 server at %s: %w", server, err)}
	}
	said := s3Error{text: fmt.Sprintf("S3 at %s says: %.300s (%.80s)", server, response.Message, response.Code)}
	switch status, code := response.StatusCode, response.Code; {
	case code == minio.NoSuchBucket:
		return s3Error{fmt.Sprintf("there is no bucket %s at %s", s.config.bucket, server), fs.ErrNotExist}
	case code == minio.NoSuchKey:
		return syscall.ENOENT
	case code == minio.NoSuchUpload:
		said.meaning = fs.ErrNotExist
	case status == http.StatusForbidden || status == http.StatusUnauthorized:
		said.meaning = fs.ErrPermission
	case status == http.StatusPreconditionFailed:
		said.meaning = errPrecondition
	case status == http.StatusNotImplemented:
		said.meaning = errors.ErrUnsupported
	case status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout,
		code == "RequestTimeout" || code == "InternalError" || code == "SlowDown" || code == "ConditionalRequestConflict" || code == "IncompleteBody" || code == "BadDigest":
		return transient{said}
	}
	return said
}
