package api

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/warrenmq/warren/cmd/warren/exit"
)

const maxErrorSize = 1 << 20

// Error is an answer that is no success.
type Error struct {
	Status int
	Reason string
	// Body is nil if the answer is not JSON, and so not the broker's.
	Body json.RawMessage
}

func (e *Error) Error() string { return e.Reason }

// ExitStatus is for exit.Of.
func (e *Error) ExitStatus() exit.Status {
	switch {
	case e.Body == nil && e.Status != http.StatusUnauthorized && e.Status != http.StatusForbidden:
		return exit.Unreachable
	case e.Status == http.StatusNotFound:
		return exit.NotFound
	case e.Status == http.StatusServiceUnavailable:
		return exit.Unhealthy
	case e.Status < http.StatusInternalServerError:
		return exit.Refused
	default:
		return exit.Failed
	}
}

// HasStatus reports whether err is the broker's own answer with one of these HTTP statuses.
func HasStatus(err error, statuses ...int) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Body != nil && slices.Contains(statuses, e.Status)
}

// missingTags has RabbitMQ's reasons, and the tag that each asks for.
var missingTags = map[string]string{
	"Not management user": "management", "Not policymaker user": "policymaker",
	"Not monitor user": "monitoring", "Not administrator user": "administrator",
}

func (c *Client) refusal(answer *http.Response) error {
	body, err := io.ReadAll(io.LimitReader(answer.Body, maxErrorSize))
	if err != nil {
		return err
	}
	// /api gives a reason, and /v1 a message.
	var said struct{ Error, Reason, Message string }
	if json.Unmarshal(body, &said) != nil {
		return &Error{Status: answer.StatusCode, Reason: fmt.Sprintf("%s answers %q, which is not a broker's answer: check --url", c.URL, answer.Status)}
	}
	e := &Error{answer.StatusCode, cmp.Or(said.Reason, said.Message, said.Error, answer.Status), body}
	tag, lacksTag := missingTags[said.Reason]
	switch {
	case lacksTag:
		e.Reason = fmt.Sprintf(`refused: this needs the tag %s, which an administrator can give with "warren users set %s --tags %[1]s"`, tag, cmp.Or(c.User, "USER"))
	// The spelling tells a missing right from a failed login, in RabbitMQ too.
	case said.Error == "not_authorised" || e.Status == http.StatusForbidden:
		e.Reason = fmt.Sprintf(`refused: %s (an administrator can change that with "warren permissions set")`, e.Reason)
	case e.Status == http.StatusUnauthorized:
		e.Reason = fmt.Sprintf("%s refused the login (%s): %s", c.URL, e.Reason, c.loginAdvice())
	}
	return e
}

func (c *Client) loginAdvice() string {
	switch {
	case c.Token != "":
		return "check the token"
	case c.User == "":
		return "check that the certificate names a user, or give --user"
	default:
		return fmt.Sprintf("check the password of %q, or give another --user", c.User)
	}
}

func (c *Client) unreachable(err error) error {
	advice := "check that the broker is running, and --url or WARREN_URL"
	operation, isOperation := errors.AsType[*net.OpError](err)
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		advice = "check the host name, or give its authority with --ca-file"
	} else if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		advice = "that port has no TLS, so try http://"
	} else if strings.Contains(err.Error(), "remote error: tls") { // crypto/tls does not export its alerts
		advice = "check --cert-file and --key-file"
	}
	if isOperation {
		err = operation.Err // without the address again
	}
	return exit.Unreachable.Errorf("cannot connect to %s (%w): %s", c.URL, err, advice)
}
