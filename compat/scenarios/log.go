package scenarios

func logScenarios() []Scenario { return nil }
