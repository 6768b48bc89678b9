package management

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/warrenmq/warren/core/access"
)

func operator(name string) *access.User {
	return access.NewUser(name, &access.Account{Tags: []string{access.Management}})
}

func (all *sessions) knows(s *session) bool {
	r := httptest.NewRequest(get, "/api/whoami", nil)
	r.Header.Set(sessionHeader, s.key)
	r.AddCookie(&s.cookie)
	return all.of(r) == s
}

func TestASessionExpiresHoweverMuchItIsUsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var all sessions
		s := all.begin(operator("ada"), http.Cookie{Name: "c"})
		for hour := range 8 {
			if !all.knows(s) {
				t.Fatalf("it has ended after %d hours", hour)
			}
			time.Sleep(time.Hour)
		}
		if synctest.Wait(); all.knows(s) {
			t.Error("it goes on after 8 hours")
		}
	})
}

func TestSessionsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var all sessions
		begin := func(user *access.User) *session { return all.begin(user, http.Cookie{Name: "c"}) }
		bystander, busy := begin(operator("ada")), operator("busy")
		oldest, second := begin(busy), begin(busy)
		for range maxSessionsOfUser - 1 {
			begin(busy)
		}
		if all.knows(oldest) || !all.knows(second) || !all.knows(bystander) {
			t.Fatal("a user's limit must end that user's oldest session, and no other")
		}
		for i := range maxSessions - maxSessionsOfUser {
			begin(operator(strconv.Itoa(i)))
		}
		if all.sweep(); all.knows(bystander) || !all.knows(second) || len(all.byKey) != maxSessions {
			t.Fatalf("the broker's limit must end the oldest session, and %d are left", len(all.byKey))
		}
	})
}
