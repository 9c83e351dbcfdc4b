//go:build !js

package web

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"sync"
	"time"
)

const (
	// A browser pins only a certificate that lasts under 14 days. Each serves for a term, and is valid for a margin
	// on either side, for clients whose clocks are wrong.
	certificateTerm   = 7 * 24 * time.Hour
	certificateMargin = 3 * 24 * time.Hour
)

// selfSigned is the certificate in use and its successor. A ticket pins both, so it stays good across a change.
type selfSigned struct {
	mu        sync.Mutex
	termStart time.Time
	pair      [2]*tls.Certificate
}

// at returns the certificates for a time.
func (s *selfSigned) at(now time.Time) (_ [2]*tls.Certificate, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now = now.Round(0) // by the calendar, which also runs while the machine sleeps
	switch age := now.Sub(s.termStart); {
	case age < 0 || age >= 2*certificateTerm:
		s.termStart, s.pair = now, [2]*tls.Certificate{}
	case age >= certificateTerm:
		s.termStart, s.pair = s.termStart.Add(certificateTerm), [2]*tls.Certificate{s.pair[1]}
	}
	for i := range s.pair {
		if s.pair[i] == nil && err == nil {
			s.pair[i], err = newCertificate(s.termStart.Add(time.Duration(i) * certificateTerm))
		}
	}
	return s.pair, err
}

func (s *selfSigned) current(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	pair, err := s.at(time.Now())
	return pair[0], err
}

func (s *selfSigned) hashes(now time.Time) (hashes [][]byte, err error) {
	pair, err := s.at(now)
	if err != nil {
		return nil, err
	}
	for _, certificate := range pair {
		hash := sha256.Sum256(certificate.Certificate[0])
		hashes = append(hashes, hash[:])
	}
	return hashes, nil
}

func newCertificate(termStart time.Time) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "cellcast"},
		NotBefore:   termStart.Add(-certificateMargin),
		NotAfter:    termStart.Add(certificateTerm + certificateMargin),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		return nil, err
	}
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, nil
}
