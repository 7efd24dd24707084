package devcode

// msgpack decodes as much of MessagePack as a code object's metadata needs.
type msgpack struct {
	rest []byte
	bad  bool
}

// node is a value. The items of a map are its keys and its values in turn.
type node struct {
	number uint64
	text   string
	items  []node
}

func (n node) field(key string) node {
	for i := 0; i+1 < len(n.items); i += 2 {
		if n.items[i].text == key {
			return n.items[i+1]
		}
	}
	return node{}
}

const maxNesting = 16

func (m *msgpack) take(n uint64) []byte {
	taken, ok := slice(m.rest, 0, n)
	m.rest, m.bad = m.rest[len(taken):], m.bad || !ok
	return taken
}

func (m *msgpack) number(size uint64) (n uint64) {
	for _, b := range m.take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (m *msgpack) value(depth int) (n node) {
	var items uint64
	switch tag := m.number(1); {
	case tag < 0x80:
		n.number = tag
	case tag < 0x90: // a map
		items = 2 * (tag - 0x80)
	case tag < 0xa0: // an array
		items = tag - 0x90
	case tag < 0xc0:
		n.text = string(m.take(tag - 0xa0))
	case tag == 0xc0, tag == 0xc2, tag == 0xc3, tag >= 0xe0: // nil, a bool, a small negative number
	case tag >= 0xc4 && tag <= 0xc6: // bytes
		m.take(m.number(1 << (tag - 0xc4)))
	case tag == 0xca, tag == 0xcb: // a float
		m.take(4 << (tag - 0xca))
	case tag >= 0xcc && tag <= 0xd3:
		n.number = m.number(1 << (tag % 4))
	case tag >= 0xd9 && tag <= 0xdb:
		n.text = string(m.take(m.number(1 << (tag - 0xd9))))
	case tag == 0xdc, tag == 0xdd:
		items = m.number(2 << (tag - 0xdc))
	case tag == 0xde, tag == 0xdf:
		items = 2 * m.number(2<<(tag-0xde))
	default:
		m.bad = true
	}
	for m.bad = m.bad || depth > maxNesting; items > 0 && !m.bad; items-- {
		n.items = append(n.items, m.value(depth+1))
	}
	return n
}
