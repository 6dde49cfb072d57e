def gram(x):
    return x @ x.T
