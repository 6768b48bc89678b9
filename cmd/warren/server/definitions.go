package server

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/warrenmq/warren/adapters/management/definitions"
	"github.com/warrenmq/warren/configs"
	"github.com/warrenmq/warren/core/access"
)

// importedParameter has a slow hash of the files that were last imported, since they may hold passwords.
const importedParameter = "internal_imported_definitions"

// startingDefinitions are those that the settings name.
type startingDefinitions struct {
	definitions.Set
	digest string
}

func readDefinitions(path string) (*startingDefinitions, error) {
	files := []string{path}
	if entries, err := os.ReadDir(path); err == nil {
		files = nil
		for _, e := range entries {
			// Editors and macOS leave hidden files of that extension.
			if name := e.Name(); strings.EqualFold(filepath.Ext(name), ".json") && !strings.HasPrefix(name, ".") {
				files = append(files, filepath.Join(path, name))
			}
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("the directory %q has no file that ends in .json", path)
	}
	d, digest := new(startingDefinitions), sha256.New()
	for _, name := range files {
		raw, err := os.ReadFile(name)
		if err == nil {
			err = d.Add(name, raw)
		}
		if err != nil {
			return nil, err
		}
		digest.Write(raw)
	}
	d.digest = string(digest.Sum(nil))
	return d, nil
}

func (s *Server) importDefinitions(d *startingDefinitions, settings *configs.Settings) error {
	var last []byte
	stored := s.broker.Parameters()[importedParameter]
	_ = json.Unmarshal([]byte(stored), &last) // without it, they count as changed
	hash := access.Hash{Algorithm: access.Argon2id, Value: string(last)}
	unchanged := hash.Check() == nil && hash.Matches(d.digest)
	if unchanged && settings.Definitions.SkipIfUnchanged {
		s.log.Info("the definitions have not changed since they were imported", "path", settings.Definitions.Path)
		return nil
	}
	var o definitions.Options
	if !d.HasUsers() {
		o.Owners = []string{access.Guest}
	}
	o.Owners = append(o.Owners, settings.Admin.User)
	report, err := d.Import(s.broker, o)
	if err != nil {
		return err
	}
	report.Log(s.log.With("path", settings.Definitions.Path))
	if !unchanged {
		value, _ := json.Marshal([]byte(s.broker.HashPassword(d.digest).Value)) // bytes cannot fail
		_, err = s.broker.SetParameter(importedParameter, string(value))
	}
	return err
}
