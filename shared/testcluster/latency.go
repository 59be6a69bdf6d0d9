package testcluster

import (
	"bytes"
	"net"
	"sync"
	"time"
)

// slowListener delays everything that its connections send. As on a long wire,
// that lengthens handshakes, responses and events alike, and limits no throughput.
type slowListener struct {
	net.Listener
	delay time.Duration
}

func (l slowListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	slow := &slowConn{Conn: conn, delay: l.delay, wire: make(chan packet, 4096), closed: make(chan struct{})}
	go slow.deliver()
	return slow, nil
}

type packet struct {
	data []byte
	due  time.Time
}

type slowConn struct {
	net.Conn
	delay   time.Duration
	wire    chan packet
	closed  chan struct{}
	closing sync.Once
}

func (c *slowConn) Write(data []byte) (int, error) {
	select {
	case c.wire <- packet{bytes.Clone(data), time.Now().Add(c.delay)}:
		return len(data), nil
	case <-c.closed:
		return 0, net.ErrClosed
	}
}

// Close loses what is still on the wire.
func (c *slowConn) Close() error {
	c.closing.Do(func() { close(c.closed) })
	return c.Conn.Close()
}

func (c *slowConn) deliver() {
	for {
		select {
		case p := <-c.wire:
			time.Sleep(time.Until(p.due))
			_, _ = c.Conn.Write(p.data) // The reading side notices a broken connection, and closes it.
		case <-c.closed:
			return
		}
	}
}
