// Floor is the least that any deployer can cost. It reads ready-made JSON objects, one a
// line, and sends them to the test cluster 32 at a time with no planning. Objects with
// ordering annotations are created last, one by one, each watched until it is ready.
// It does not wait for deleted objects to go.
//
//	floor SERVER CA_FILE NAMESPACE create|list|delete
package main

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strings"
	"sync"
)

const inFlight = 32

func main() {
	log.SetFlags(0)
	if len(os.Args) != 5 {
		log.Fatal("usage: floor SERVER CA_FILE NAMESPACE create|list|delete")
	}
	authority, err := os.ReadFile(os.Args[2])
	must(err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true, DisableCompression: true, MaxConnsPerHost: 1}
	cluster{&http.Client{Transport: transport}, os.Args[1], os.Args[3]}.run(os.Args[4])
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

type cluster struct {
	client            *http.Client
	server, namespace string
}

type request struct {
	method, url string
	body        []byte
}

func (c cluster) run(verb string) {
	queue := make(chan request)
	var workers sync.WaitGroup
	for range inFlight {
		workers.Go(func() {
			for r := range queue {
				c.send(r, discard)
			}
		})
	}
	var ordered [][]byte
	listed := map[string]bool{}
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		object := lines.Bytes()
		collection, name := c.locate(object)
		switch verb {
		case "create":
			if object = bytes.Clone(object); bytes.Contains(object, []byte("kapp.k14s.io/change-")) {
				ordered = append(ordered, object)
			} else {
				queue <- request{http.MethodPost, collection, object}
			}
		case "delete":
			queue <- request{http.MethodDelete, collection + "/" + name, nil}
		case "list":
			if !listed[collection] {
				listed[collection] = true
				queue <- request{http.MethodGet, collection, nil}
			}
		default:
			log.Fatalf("unknown verb %q", verb)
		}
	}
	must(lines.Err())
	close(queue)
	workers.Wait()

	for _, object := range ordered {
		collection, name := c.locate(object)
		c.send(request{http.MethodPost, collection, object}, discard)
		c.send(request{http.MethodGet, collection + "?watch=1&resourceVersion=0&fieldSelector=metadata.name%3D" + name, nil}, awaitReady)
	}
}

func (c cluster) locate(object []byte) (collection, name string) {
	var head struct {
		APIVersion, Kind string
		Metadata         struct{ Name string }
	}
	must(json.Unmarshal(object, &head))
	root := "/apis/"
	if head.APIVersion == "v1" {
		root = "/api/"
	}
	plural := strings.ToLower(head.Kind) + "s"
	if stem, found := strings.CutSuffix(plural, "ys"); found {
		plural = stem + "ies"
	}
	return c.server + root + head.APIVersion + "/namespaces/" + c.namespace + "/" + plural, head.Metadata.Name
}

// send makes a request and hands the response to read. Any failure ends the program.
func (c cluster) send(r request, read func(io.Reader)) {
	outgoing, err := http.NewRequest(r.method, r.url, bytes.NewReader(r.body))
	must(err)
	outgoing.Header = http.Header{"Authorization": {"Bearer admin"}, "Content-Type": {"application/json"}}
	response, err := c.client.Do(outgoing)
	must(err)
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		text, _ := io.ReadAll(response.Body) // The status says enough without it.
		must(fmt.Errorf("%s %s: %s: %s", r.method, r.url, response.Status, text))
	}
	read(response.Body)
}

func discard(body io.Reader) {
	_, err := io.Copy(io.Discard, body)
	must(err)
}

// awaitReady reads a watch until its Job is complete or its Deployment is available.
func awaitReady(watch io.Reader) {
	for events := json.NewDecoder(watch); ; {
		var event struct {
			Object struct {
				Status struct {
					Conditions []struct{ Type, Status string }
				}
			}
		}
		must(events.Decode(&event))
		for _, condition := range event.Object.Status.Conditions {
			if condition.Status == "True" && (condition.Type == "Complete" || condition.Type == "Available") {
				return
			}
		}
	}
}
