from simoom.history.leadership import Leadership as Leadership
