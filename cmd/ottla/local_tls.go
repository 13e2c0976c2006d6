package main

import (
	"bytes"
	"crypto/tls"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/testing/certs"
)

// The files of --tls, in the data directory.
const (
	tlsFolder     = "tls"
	authorityFile = "ca.pem"
	// authorityKeyFile has the certificate too, so that the two cannot part.
	authorityKeyFile = "ca-key.pem"
	brokerFile       = "broker.pem"
)

// useLocalCertificate keeps the authority, which clients have been told to trust,
// and renews the broker's certificate when it no longer fits.
func useLocalCertificate(cfg *config.Config, dataDir string) error {
	dir := filepath.Join(dataDir, tlsFolder)
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	authority, err := keepPair(filepath.Join(dir, authorityKeyFile), nil, func() (certs.Pair, error) { return certs.NewAuthority("Ottla development CA") })
	if err != nil {
		return err
	}
	public := filepath.Join(dir, authorityFile)
	if stored, _ := os.ReadFile(public); !bytes.Equal(stored, authority.CertificatePEM()) {
		if err := os.WriteFile(public, authority.CertificatePEM(), 0o644); err != nil {
			return err
		}
	}
	hosts := []string{"127.0.0.1", "::1", "localhost"}
	for _, listener := range cfg.Listeners {
		hosts = append(hosts, listener.AdvertisedHost)
	}
	slices.Sort(hosts)
	fits := func(p certs.Pair) bool {
		return p.Leaf.CheckSignatureFrom(authority.Leaf) == nil && p.Leaf.NotAfter.After(time.Now().AddDate(0, 3, 0)) &&
			!slices.ContainsFunc(hosts, func(host string) bool { return p.Leaf.VerifyHostname(host) != nil })
	}
	own, err := keepPair(filepath.Join(dir, brokerFile), fits, func() (certs.Pair, error) {
		return authority.Issue(pkix.Name{CommonName: "ottla"}, slices.Compact(slices.Clone(hosts))...)
	})
	if err == nil {
		cfg.Security.UseLocalCertificate(own.Certificate, authority.Pool())
	}
	return err
}

// keepPair returns the pair at path, or else makes one and stores it for its owner
// alone. With fits, one that is damaged or does not fit is replaced too.
func keepPair(path string, fits func(certs.Pair) bool, create func() (certs.Pair, error)) (certs.Pair, error) {
	stored, err := tls.LoadX509KeyPair(path, path)
	pair := certs.Pair{Certificate: stored}
	switch {
	case err == nil && (fits == nil || fits(pair)):
		return pair, nil
	case fits == nil && !errors.Is(err, fs.ErrNotExist):
		return pair, fmt.Errorf("%s: %w; restore it, or remove it to get a new authority, which clients must then be given", path, err)
	}
	if pair, err = create(); err != nil {
		return pair, err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".new-") // of mode 0600
	if err != nil {
		return pair, err
	}
	_, err = file.Write(pair.PEM())
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	return pair, err
}
