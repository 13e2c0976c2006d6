package controller

// Active returns the node that this one takes for the active controller, or -1.
func (c *Controller) Active() int32 { return c.quorum.Leader() }
