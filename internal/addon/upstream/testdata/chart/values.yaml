a: {given: true, empty: default, unset: true}
