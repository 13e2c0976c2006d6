package conn

// Abort makes Close give replies no grace.
func (s *Server) Abort() {
	s.stopReading()
	s.stopAwaiting()
}
