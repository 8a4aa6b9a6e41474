package test

import (
	"errors"
	"io"
	"net"
	"slices"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
)

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}

// stallingRelay passes connections on to a server. It holds the first one still after limit bytes
// from the client, until cut breaks it. That keeps a stream half sent, however fast the client is.
func stallingRelay(t *testing.T, serverAddr string, limit int64) (addr string, cut func()) {
	listener, broken := listen(t), make(chan struct{})
	relay := func(client net.Conn, stall bool) {
		defer client.Close()
		server, err := net.Dial("tcp", serverAddr)
		if err != nil {
			return
		}
		defer server.Close()
		// Copying ends with an error whenever a side hangs up.
		go func() { _, _ = io.Copy(client, server) }()
		if !stall {
			_, _ = io.Copy(server, client)
			return
		}
		_, _ = io.CopyN(server, client, limit)
		select {
		case <-broken:
		case <-t.Context().Done():
		}
	}
	go func() {
		for first := true; ; first = false {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(client, first)
		}
	}()
	return listener.Addr().String(), func() { close(broken) }
}

// tokenGate passes on to a server the calls that carry the token, and refuses the others.
func tokenGate(t *testing.T, token string, server *grpc.ClientConn) (addr string) {
	gate := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, in grpc.ServerStream) error {
		if !slices.Equal(metadata.ValueFromIncomingContext(in.Context(), "authorization"), []string{"Bearer " + token}) {
			return status.Error(codes.Unauthenticated, "the token is wrong")
		}
		method, _ := grpc.MethodFromServerStream(in)
		out, err := server.NewStream(in.Context(), &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method)
		if err != nil {
			return err
		}
		// If this direction fails, the other reports why.
		go func() {
			_ = forward(in.RecvMsg, out.SendMsg)
			_ = out.CloseSend()
		}()
		return forward(out.RecvMsg, in.SendMsg)
	}))
	listener := listen(t)
	go func() { _ = gate.Serve(listener) }()
	t.Cleanup(gate.Stop)
	return listener.Addr().String()
}

// forward copies messages of any type: an Empty keeps the fields that it does not know.
func forward(receive, send func(any) error) error {
	for {
		message := &emptypb.Empty{}
		err := receive(message)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = send(message)
		}
		if err != nil {
			return err
		}
	}
}
