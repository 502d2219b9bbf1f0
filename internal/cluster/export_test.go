package cluster

func LimitMessages(bytes int) (restore func()) {
	usual := largestMessage
	largestMessage = bytes
	return func() { largestMessage = usual }
}
