package web

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"syscall/js"

	"github.com/cellcast/cellcast/wire/internal/fetch"
)

// absoluteURL resolves a URL against the page's.
func absoluteURL(text string) string {
	if text != "" {
		// On failure the text stays as it is, for the caller to refuse.
		_ = try(func() {
			text = js.Global().Get("URL").New(text, js.Global().Get("location").Get("href")).Get("href").String()
		})
	}
	return text
}

// httpGet follows no redirect, since a browser does not say where one leads before it goes there.
func httpGet(ctx context.Context, _ fetch.Origins, location *url.URL, header map[string][]string) ([]byte, *url.URL, error) {
	abort := js.Global().Get("AbortController").New()
	defer context.AfterFunc(ctx, func() { abort.Call("abort") })()
	var headers []any
	for name, values := range header {
		for _, value := range values {
			headers = append(headers, []any{name, value})
		}
	}
	response, err := await(js.Global(), "fetch", location.String(), map[string]any{
		"headers": headers, "signal": abort.Get("signal"), "credentials": "include", "redirect": "error", "cache": "no-store",
	})
	var buffer js.Value
	if err == nil {
		buffer, err = await(response, "arrayBuffer")
	}
	if ctx.Err() != nil {
		return nil, nil, ctx.Err()
	}
	if err != nil {
		return nil, nil, err
	}
	body := fromJS(nil, js.Global().Get("Uint8Array").New(buffer))
	return body, location, fetch.StatusError(response.Get("status").Int(), body)
}

// try returns what JavaScript throws.
func try(f func()) (err error) {
	defer func() {
		if thrown := recover(); thrown != nil {
			err = fmt.Errorf("%v", thrown)
		}
	}()
	f()
	return nil
}

// await calls a method that returns a promise, and waits for that.
func await(object js.Value, method string, arguments ...any) (js.Value, error) {
	var promise js.Value
	if err := try(func() { promise = object.Call(method, arguments...) }); err != nil {
		return promise, err
	}
	return settle(promise)
}

func settle(promise js.Value) (value js.Value, err error) {
	settled := make(chan struct{})
	resolve := js.FuncOf(func(_ js.Value, arguments []js.Value) any {
		value = arguments[0]
		close(settled)
		return nil
	})
	defer resolve.Release()
	reject := js.FuncOf(func(_ js.Value, arguments []js.Value) any {
		err = errors.New(js.Global().Call("String", arguments[0]).String())
		close(settled)
		return nil
	})
	defer reject.Release()
	promise.Call("then", resolve, reject)
	<-settled
	return value, err
}

func toJS(data []byte) js.Value {
	array := js.Global().Get("Uint8Array").New(len(data))
	js.CopyBytesToJS(array, data)
	return array
}

// fromJS appends a Uint8Array to buffer.
func fromJS(buffer []byte, array js.Value) []byte {
	start := len(buffer)
	buffer = append(buffer, make([]byte, array.Length())...)
	js.CopyBytesToGo(buffer[start:], array)
	return buffer
}
