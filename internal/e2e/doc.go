// Package e2e tests the built binaries against real servers, with and without faults.
package e2e
