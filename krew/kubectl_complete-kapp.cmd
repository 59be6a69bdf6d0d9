@kubectl-kapp __complete %*
