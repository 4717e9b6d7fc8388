// An HTTP server on the loopback address, and eight clients that send it a fixed number of requests.
package main

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
)

func serve(response http.ResponseWriter, request *http.Request) {
	rows := make([]map[string]int, 50)
	for i := range rows {
		rows[i] = map[string]int{"id": i, "size": len(request.URL.Path)}
	}
	json.NewEncoder(response).Encode(rows)
}

func main() {
	server := httptest.NewServer(http.HandlerFunc(serve))
	var clients sync.WaitGroup
	for i := 0; i < 8; i++ {
		clients.Add(1)
		go func() {
			defer clients.Done()
			client := http.Client{Transport: &http.Transport{}}
			for n := 0; n < 2000; n++ {
				response, err := client.Get(server.URL + "/rows")
				if err != nil {
					panic(err)
				}
				io.Copy(io.Discard, response.Body)
				response.Body.Close()
			}
		}()
	}
	clients.Wait()
}
