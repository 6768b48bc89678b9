package server

import (
	"io"
	"log/slog"

	"github.com/warrenmq/warren/configs"
)

// NewLogger returns a log with the level and format of the settings.
func NewLogger(w io.Writer, settings configs.Settings) *slog.Logger {
	options := &slog.HandlerOptions{Level: settings.LogLevel}
	if settings.LogFormat == configs.LogJSON {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
