def damaged(content, chance):
    characters = list(content)
    for _ in range(chance.randint(1, 6)):
        place = chance.randrange(len(characters))
        noise = chance.choice(['"', "\n", "\t", "-", "9e9", "<", "²", "", "null", "[", "1"])
        characters[place : place + chance.randint(0, 9)] = noise
    return "".join(characters)
