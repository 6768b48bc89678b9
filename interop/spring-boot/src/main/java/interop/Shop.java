package interop;

import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.springframework.amqp.core.AnonymousQueue;
import org.springframework.amqp.core.BindingBuilder;
import org.springframework.amqp.core.Declarables;
import org.springframework.amqp.core.Queue;
import org.springframework.amqp.core.QueueBuilder;
import org.springframework.amqp.core.TopicExchange;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.amqp.support.AmqpHeaders;
import org.springframework.amqp.support.converter.JacksonJsonMessageConverter;
import org.springframework.amqp.support.converter.MessageConverter;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.messaging.handler.annotation.Header;

/** A service whose connection, template, admin and listener containers are all auto-configured. */
@SpringBootApplication
public class Shop {
    record Order(String item, int quantity) {}

    record Quote(int price, String replyTo) {}

    final BlockingQueue<Order> accepted = new LinkedBlockingQueue<>();
    final BlockingQueue<Order> announced = new LinkedBlockingQueue<>();

    @Bean
    MessageConverter json() {
        return new JacksonJsonMessageConverter("interop");
    }

    // Static, because a listener of this class needs its name while the class is being created.
    @Bean
    static Queue announcements() {
        return new AnonymousQueue();
    }

    @Bean
    Declarables topology(
            Queue announcements,
            @Value("${shop.orders}") String ordersName,
            @Value("${shop.quotes}") String quotesName,
            @Value("${shop.failed}") String failedName) {
        var exchange = new TopicExchange(ordersName);
        var orders = QueueBuilder.durable(ordersName)
                .deadLetterExchange(ordersName)
                .deadLetterRoutingKey("failed")
                .build();
        var quotes = QueueBuilder.durable(quotesName).build();
        var failed = QueueBuilder.durable(failedName).quorum().build();
        return new Declarables(exchange, orders, quotes, failed,
                BindingBuilder.bind(orders).to(exchange).with("order.*"),
                BindingBuilder.bind(quotes).to(exchange).with("quote"),
                BindingBuilder.bind(failed).to(exchange).with("failed"),
                BindingBuilder.bind(announcements).to(exchange).with("announce.#"));
    }

    @RabbitListener(queues = "${shop.orders}")
    void accept(Order order) {
        if (order.quantity() < 1) {
            throw new IllegalArgumentException("an order needs a quantity");
        }
        accepted.add(order);
    }

    @RabbitListener(queues = "${shop.quotes}")
    Quote quote(Order order, @Header(AmqpHeaders.REPLY_TO) String replyTo) {
        return new Quote(7 * order.quantity(), replyTo);
    }

    @RabbitListener(queues = "#{announcements.name}")
    void announce(Order order) {
        announced.add(order);
    }
}
