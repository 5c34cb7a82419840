// Package xmljob turns JSR 352 and Spring Batch job files into the tree that
// a YAML job file gives.
//
// [Convert] knows no artifacts, so it leaves their properties as flat as Java
// has them. Once an artifact is found, its properties go through [Shape], then
// get their variables, and then go through [Settle].
package xmljob

import (
	"github.com/millrace/millrace/jobspec/internal/xmljob/element"
	"github.com/millrace/millrace/jobspec/internal/xmljob/jsr352"
	"github.com/millrace/millrace/jobspec/internal/xmljob/spring"
	"github.com/millrace/millrace/plugins/property"
)

// Error is a mistake in a job file, with its line.
type Error = element.Error

// Convert returns the job in an XML file, whose dialect the namespace of its
// root gives. Every error is an [*Error].
func Convert(data []byte) (property.Value, error) {
	root, err := element.Parse(data)
	switch {
	case err != nil:
		return property.Value{}, err
	case jsr352.Reads(root.Space):
		return jsr352.Convert(root)
	case spring.Reads(root.Space):
		return spring.Convert(root)
	}
	return property.Value{}, root.Errorf("<%s> is in the unknown namespace %q; expected "+
		`<job xmlns="https://jakarta.ee/xml/ns/jakartaee" version="2.0"> or <beans xmlns="http://www.springframework.org/schema/beans">`, root.Name, root.Space)
}
