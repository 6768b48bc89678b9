package management

import (
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/labstack/echo/v5"

	"github.com/warrenmq/warren/adapters/management/definitions"
	"github.com/warrenmq/warren/adapters/transport"
)

// formOverhead is what an upload may have beside its file.
const formOverhead = 1 << 20

var definitionRoutes = []route{
	{get, "definitions", administrators, exportDefinitions},
	{get, "definitions/:vhost", administrators, exportDefinitions},
	{post, "definitions", administrators, importDefinitions},
	{post, "definitions/:vhost", administrators, importDefinitions},
}

func exportDefinitions(c *call) error {
	var document any
	origin := definitions.Origin{RabbitMQVersion: transport.CompatibleVersion, Version: c.api.env.Version, Cluster: c.api.env.ClusterName()}
	if !c.has("vhost") {
		document = definitions.Export(c.broker, origin)
	} else if v, err := c.broker.VHost(c.Param("vhost")); err == nil {
		document = definitions.ExportVHost(v, origin)
	} else {
		return badRequest("vhost_not_found")
	}
	c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
	if name := c.QueryParam("download"); name != "" {
		c.offerAsFile(name)
	}
	return c.JSON(http.StatusOK, document)
}

func importDefinitions(c *call) error {
	set := definitions.Set{Into: c.Param("vhost")}
	if _, err := c.broker.VHost(set.Into); c.has("vhost") && err != nil {
		return notFound("vhost_not_found")
	}
	o := definitions.Options{DryRun: c.flag("dry_run"), Strict: c.flag("strict")}
	for name, values := range c.QueryParams() {
		// A dry run that is misspelt must not be a real one.
		if name != "dry_run" && name != "strict" && name != "report" || values[0] != "true" && values[0] != "false" {
			return badRequest("the query takes only dry_run, strict and report, each true or false")
		}
	}
	if !c.user.FromToken() {
		o.Owners = []string{c.user.Name()}
	}
	raw, err := c.readUpload()
	if err == nil {
		err = set.Add("", raw)
	}
	if err != nil {
		return badRequest("%v", err)
	}
	report, err := set.Import(c.broker, o)
	if refusal, ok := errors.AsType[*definitions.Error](err); ok {
		return badRequest("%v", refusal)
	} else if err != nil {
		return err
	}
	if !o.DryRun {
		report.Log(c.api.env.Log.With("user", c.user.Name()))
	}
	if len(report.NotHonoured) == 0 && !o.DryRun && !c.flag("report") {
		return c.NoContent(http.StatusNoContent)
	}
	return c.JSON(http.StatusOK, report)
}

// readUpload returns the body or, if that is a form, its field "file".
func (c *call) readUpload() (raw []byte, err error) {
	r := c.Request()
	const limit = definitions.MaxFileSize + formOverhead
	if r.ContentLength > limit {
		return nil, definitions.ErrTooLarge
	}
	r.Body = http.MaxBytesReader(c.Response().Unwrap(), r.Body, limit)
	var file io.Reader = r.Body
	if strings.HasPrefix(r.Header.Get(echo.HeaderContentType), echo.MIMEMultipartForm) {
		file, err = filePart(r)
	}
	if err == nil {
		raw, err = io.ReadAll(file)
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		err = definitions.ErrTooLarge
	}
	return raw, err
}

// filePart does without ParseMultipartForm, which would put password hashes into a temporary file.
func filePart(r *http.Request) (io.Reader, error) {
	form, err := r.MultipartReader()
	if err != nil {
		return nil, err
	}
	for {
		switch part, err := form.NextPart(); {
		case errors.Is(err, io.EOF):
			return nil, errors.New(`the form has no field named "file"`)
		case err != nil || part.FormName() == "file":
			return part, err
		}
	}
}
